"""Searches public sources and merges their results into one digest."""
