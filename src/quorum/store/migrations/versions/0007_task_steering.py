"""Adds what a task waits for and what it has spent, so that `status` reads no more records."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, Integer, String

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("tasks", Column("awaits", String))
    for name, kind in (
        ("input_tokens", Integer),
        ("output_tokens", Integer),
        ("cost_usd", Float),
        ("tokens_missing", Boolean),
        ("cost_missing", Boolean),
    ):
        op.add_column("tasks", Column(name, kind, nullable=False, server_default="0"))
    op.create_index("tasks_by_wait", "tasks", ["project", "awaits"])
    # Nothing was counted for the tasks that had been started.
    op.execute(
        "UPDATE tasks SET tokens_missing = true, cost_missing = true "
        """WHERE record NOT LIKE '%"base":' || 'null%'"""
    )
