"""Starts a run, asks the seats in rounds, and merges their answers."""
