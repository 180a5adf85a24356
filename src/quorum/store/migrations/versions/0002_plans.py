"""Plans, their clashes, the rulings on them, memory, and the log of it all."""

from alembic import op
from sqlalchemy import Column, Float, ForeignKey, Index, Integer, LargeBinary, String, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "claims",
        Column("id", String, primary_key=True),
        Column("project", String, nullable=False),
        Column("state", String, nullable=False),
        Column("record", Text, nullable=False),
        Index("claims_by_state", "project", "state"),
    )
    op.create_table(
        "clashes",
        Column("id", Integer, primary_key=True),
        Column("project", String, nullable=False),
        Column("status", String, nullable=False),
        Column("record", Text, nullable=False),
        Index("clashes_by_status", "project", "status"),
    )
    op.create_table(
        "rulings",
        Column("id", Integer, primary_key=True),
        Column("project", String, nullable=False),
        Column("retracted_at", Float),
        Column("record", Text, nullable=False),
        Index("rulings_by_project", "project"),
    )
    op.create_table(
        "memories",
        Column("id", Integer, primary_key=True),
        Column("project", String, nullable=False),
        Column("digest", String, nullable=False),
        Column("superseded_by", Integer, ForeignKey("memories.id")),
        Column("record", Text, nullable=False),
        Index("memories_by_digest", "project", "digest"),
    )
    op.create_table(
        "memory_vectors",
        Column("memory_id", Integer, ForeignKey("memories.id"), primary_key=True),
        Column("vector", LargeBinary, nullable=False),
    )
    op.create_table(
        "plan_events",
        Column("id", Integer, primary_key=True),
        Column("project", String, nullable=False),
        Column("at", Float, nullable=False),
        Column("kind", String, nullable=False),
        Column("agent", String),
        Column("record", Text, nullable=False),
        Index("plan_events_by_project", "project", "id"),
    )
