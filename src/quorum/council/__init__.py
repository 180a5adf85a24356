"""The run: rounds, gate, matrix, citations and verdict."""
