"""What concepts mean: their labels, roles, aliases, kinds, containers and likenesses."""
