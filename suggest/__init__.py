"""Tags for photos without a position, and how visual a concept is. See docs/suggesting.md."""
