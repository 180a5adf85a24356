"""Optional: a queue of tasks, their workers, and the merging of what the council approves."""
