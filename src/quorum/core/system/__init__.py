"""Files, folders, locks, threads and signals."""
