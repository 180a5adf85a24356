"""Reads the files on both sides of a change from git and from the working tree."""
