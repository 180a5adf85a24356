"""Checks and set-up that call no model."""
