"""Naming a photo or a position from the graph, and judging how well that goes."""
