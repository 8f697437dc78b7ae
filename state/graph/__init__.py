"""The published graph."""
