"""One adapter for each way of asking a model."""
