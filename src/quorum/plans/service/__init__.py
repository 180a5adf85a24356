"""What agents and people can do with plans, rulings and memory."""
