"""The commands of plan coordination."""
