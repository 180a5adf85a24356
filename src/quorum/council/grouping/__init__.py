"""Decides which findings are about the same issue. docs/grouping.md has the method."""
