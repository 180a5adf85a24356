"""Finds what changed, writes it as a diff, and splits that into parts."""
