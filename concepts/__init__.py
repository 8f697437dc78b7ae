"""The method and its value types. Values in, values out: nothing here does I/O."""
