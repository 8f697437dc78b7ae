"""The paper's steps: areas, local and visual tags, places, and representatives."""
