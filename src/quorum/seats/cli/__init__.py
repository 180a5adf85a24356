"""The seats that run a program: the vendors' CLIs, and any command."""
