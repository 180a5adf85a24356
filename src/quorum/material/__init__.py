"""Collects what the seats are shown: the diff, the snapshot and the receipt."""
