"""The commands that check and change the set-up."""
