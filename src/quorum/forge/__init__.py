"""git and GitHub."""
