"""Holds one module for each source that is searched."""
