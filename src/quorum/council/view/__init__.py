"""Turns a stored run into what a reader may see of it."""
