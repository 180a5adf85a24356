"""What a project is called, and which projects a host may name."""
