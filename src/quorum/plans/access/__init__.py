"""The ways to reach a board, on this machine or on a team's server."""
