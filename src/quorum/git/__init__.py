"""Runs git, and finds a folder's project, its branches and its remotes."""
