"""A small client for GitHub's REST API."""
