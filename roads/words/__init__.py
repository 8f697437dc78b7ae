"""What tags and text say of floods and roads."""
