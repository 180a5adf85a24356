"""What a board needs of language and embedding models."""
