"""Connects an organisation's boards to GitHub and Notion, with its own tokens."""
