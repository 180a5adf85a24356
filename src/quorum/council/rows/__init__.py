"""The rows of the matrix, the check of their citations, and the verdict."""
