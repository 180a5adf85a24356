"""Talks to GitHub's REST API."""
