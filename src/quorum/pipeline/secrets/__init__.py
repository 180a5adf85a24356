"""Keeps a project's committed secrets from its workers."""
