"""The pages that people use. They are rendered on the server, and scripts keep them live."""
