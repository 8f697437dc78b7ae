"""Example pictures of concepts. Nothing here is imported unless they are switched on."""
