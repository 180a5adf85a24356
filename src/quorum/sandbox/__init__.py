"""Runs a program under an operating-system sandbox, and ends everything that it started."""
