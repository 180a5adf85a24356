"""Writes the settings, and installs the seat helper."""
