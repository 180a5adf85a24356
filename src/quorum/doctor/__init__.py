"""Checks the set-up and the logins without calling a model."""
