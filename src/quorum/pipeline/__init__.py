"""The optional task pipeline queues tasks, runs workers and merges what the council approves."""
