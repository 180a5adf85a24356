"""The tables of the pipeline as they are today. A change here needs a migration."""

from sqlalchemy import Boolean, Column, Float, Index, Integer, String, Table, Text

from quorum.store.tables import metadata

tasks = Table(
    "tasks",
    metadata,
    Column("project", String, primary_key=True),
    Column("id", Integer, primary_key=True),
    Column("status", String, nullable=False),
    Column("blocked_by", Integer),
    # The priority negated, so that one ascending index gives the order of the queue.
    Column("rank", Integer, nullable=False),
    Column("request", String),
    Column("record", Text, nullable=False),
    Column("awaits", String),
    Column("input_tokens", Integer, nullable=False, server_default="0"),
    Column("output_tokens", Integer, nullable=False, server_default="0"),
    Column("cost_usd", Float, nullable=False, server_default="0"),
    Column("tokens_missing", Boolean, nullable=False, server_default="0"),
    Column("cost_missing", Boolean, nullable=False, server_default="0"),
    Index("tasks_by_wait", "project", "awaits"),
    Index("tasks_in_order", "project", "status", "blocked_by", "rank", "id"),
    Index("tasks_by_request", "project", "request"),
)

task_events = Table(
    "task_events",
    metadata,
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

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("at", Float, nullable=False),
    Column("agent", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("body", Text, nullable=False),
    Index("messages_by_project", "project", "id"),
)

readers = Table(
    "readers",
    metadata,
    Column("project", String, primary_key=True),
    Column("agent", String, primary_key=True),
    Column("last_read", Integer, nullable=False),
)
