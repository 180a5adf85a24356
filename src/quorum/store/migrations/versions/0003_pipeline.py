"""Tasks, the log of what became of them, and the agents' messages."""

from alembic import op
from sqlalchemy import Column, Float, Index, Integer, String, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "tasks",
        Column("project", String, primary_key=True),
        Column("id", Integer, primary_key=True),
        Column("status", String, nullable=False),
        Column("blocked_by", Integer),
        Column("rank", Integer, nullable=False),
        Column("request", String),
        Column("record", Text, nullable=False),
        Index("tasks_in_order", "project", "status", "blocked_by", "rank", "id"),
        Index("tasks_by_request", "project", "request"),
    )
    op.create_table(
        "task_events",
        Column("id", Integer, primary_key=True),
        Column("project", String, nullable=False),
        Column("task_id", Integer),
        Column("at", Float, nullable=False),
        Column("kind", String, nullable=False),
        Column("status", String),
        Column("text", Text, nullable=False),
        Index("task_events_by_project", "project", "id"),
        Index("task_events_by_task", "project", "task_id", "id"),
    )
    op.create_table(
        "messages",
        Column("id", Integer, primary_key=True),
        Column("project", String, nullable=False),
        Column("at", Float, nullable=False),
        Column("agent", String, nullable=False),
        Column("kind", String, nullable=False),
        Column("body", Text, nullable=False),
        Index("messages_by_project", "project", "id"),
    )
    op.create_table(
        "readers",
        Column("project", String, primary_key=True),
        Column("agent", String, primary_key=True),
        Column("last_read", Integer, nullable=False),
    )
