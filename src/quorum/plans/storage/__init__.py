"""Reads and writes the board, and indexes its memory."""
