"""What `import placegraph` gives. See docs/python.md."""
