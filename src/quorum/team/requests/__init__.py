"""What applies to every request: who calls, what is refused, and how much is allowed."""
