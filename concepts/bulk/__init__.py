"""The graph from scratch, a chunk of photos at a time, for `verify` and `evaluate`."""
