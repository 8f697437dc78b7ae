"""The JSON in which events are written."""
