"""The team server: boards that several people and their agents share. It needs the `team` extra."""
