"""The commands of the task pipeline."""
