"""These modules hold the operations on plans, rulings and memory."""
