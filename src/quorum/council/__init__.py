"""Runs a council. Other packages enter it through `service`."""
