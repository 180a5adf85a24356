"""Posts handoffs and rulings on pull requests, and notices their merges."""
