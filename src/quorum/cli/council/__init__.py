"""The commands that start a council and work with its runs."""
