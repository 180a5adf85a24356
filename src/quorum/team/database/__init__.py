"""The server's database, which is a SQLite file of its own or PostgreSQL."""
