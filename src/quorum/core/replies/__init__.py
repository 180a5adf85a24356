"""What models and hosts say, and how it is read."""
