"""Running the server: its processes, jobs, metrics and moves between databases."""
