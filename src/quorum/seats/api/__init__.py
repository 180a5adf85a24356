"""The built-in seat, which calls a model's HTTP API and gives it tools to read the snapshot."""
