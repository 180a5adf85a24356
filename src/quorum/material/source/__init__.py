"""Reads the old and new files of a change from git and from the working tree."""
