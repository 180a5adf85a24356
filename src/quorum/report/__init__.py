"""Presents a run's result to people, hosts and other programs."""
