"""Decides what plans mean for each other. Nothing here does input or output."""
