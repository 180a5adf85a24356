"""The SQLite file and the folders of runs."""
