"""Adds the connections to GitHub and Notion, their outbox, and the tasks from Notion."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "connections",
        sa.Column(
            "organisation_id", sa.String, sa.ForeignKey("organisations.id"), primary_key=True
        ),
        sa.Column("service", sa.String, primary_key=True),
        sa.Column("token", sa.String, nullable=False),
        sa.Column("account", sa.String, nullable=False),
        sa.Column("webhook_secret", sa.String),
        sa.Column("webhook_at", sa.Float),
        sa.Column("tasks_source", sa.String),
        sa.Column("tasks_title", sa.String),
        sa.Column("decisions_source", sa.String),
        sa.Column("decisions_title", sa.String),
        sa.Column("used_at", sa.Float, nullable=False),
        sa.Column("paused_until", sa.Float, nullable=False),
        sa.Column("poll_at", sa.Float, nullable=False),
        sa.Column("polled_at", sa.Float),
        sa.Column("poll_failed", sa.Boolean, nullable=False),
        sa.Column("last_error", sa.String),
        sa.Column("last_error_at", sa.Float),
    )
    op.create_table(
        "repository_links",
        sa.Column("board_id", sa.String, sa.ForeignKey("boards.id"), primary_key=True),
        sa.Column("github_id", sa.String, nullable=False),
        sa.Column("read_until", sa.Float, nullable=False),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("organisation_id", sa.String, sa.ForeignKey("organisations.id"), nullable=False),
        sa.Column("board_id", sa.String, sa.ForeignKey("boards.id"), nullable=False),
        sa.Column("service", sa.String, nullable=False),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("event", sa.Integer, nullable=False),
        sa.Column("summary", sa.String, nullable=False),
        sa.Column("record", sa.String, nullable=False),
        sa.Column("created_at", sa.Float, nullable=False),
        sa.Column("due_at", sa.Float, nullable=False),
        sa.Column("leased_until", sa.Float, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.String),
    )
    op.create_index("ix_outbox_due_at", "outbox", ["due_at"])
    op.create_index("ix_outbox_organisation_id", "outbox", ["organisation_id"])
    op.create_index("outbox_by_subject", "outbox", ["board_id", "subject", "event"])
    op.create_table(
        "tasks",
        sa.Column(
            "organisation_id", sa.String, sa.ForeignKey("organisations.id"), primary_key=True
        ),
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("task_ref", sa.String, nullable=False),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("is_done", sa.Boolean, nullable=False),
        sa.Column("assignees", sa.String, nullable=False),
        sa.Column("url", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("ref_key", sa.String, nullable=False),
        sa.Column("title_key", sa.String, nullable=False),
    )
    op.create_index("tasks_by_ref", "tasks", ["organisation_id", "ref_key"])
    op.create_index("tasks_by_title", "tasks", ["organisation_id", "title_key"])
