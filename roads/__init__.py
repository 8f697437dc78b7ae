"""Which roads can be passed in a flood, from uploads. See docs/roads.md."""
