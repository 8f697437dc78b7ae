"""Rows in other people's words into events. Files, DataFrames and the worker all use it."""
