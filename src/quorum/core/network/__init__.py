"""Outgoing HTTP requests, and the proxies that they go through."""
