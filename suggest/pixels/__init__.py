"""Describing a photo's pixels."""
