"""The plan tools as agents see them: their arguments and replies."""
