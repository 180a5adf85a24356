"""Reads tasks from one Notion database, and mirrors decisions and rulings to another."""
