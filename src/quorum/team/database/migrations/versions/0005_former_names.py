"""Remembers tasks' former names and former databases, and whose fault a failed post is."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("connections", sa.Column("former_sources", sa.JSON))
    op.add_column("outbox", sa.Column("is_plans_error", sa.Boolean))
    op.create_table(
        "former_task_names",
        sa.Column(
            "organisation_id", sa.String, sa.ForeignKey("organisations.id"), primary_key=True
        ),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("task_id", sa.String, primary_key=True),
        sa.Column("until", sa.Float, nullable=False),
    )
