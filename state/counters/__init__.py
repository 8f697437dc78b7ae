"""What is counted for each tag, and each user's part in it."""
