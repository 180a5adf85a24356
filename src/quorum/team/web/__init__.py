"""The pages that people use. They are rendered on the server, and one script keeps them live."""
