"""Searches of public sources, merged into one digest."""
