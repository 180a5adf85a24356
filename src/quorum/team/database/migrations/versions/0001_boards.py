"""Adds the tables of the boards. On PostgreSQL, that includes their two indexes for search."""

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import VECTOR
from sqlalchemy.dialects.postgresql import TSVECTOR
from sqlalchemy.exc import DBAPIError

from quorum.core.errors import UsageError
from quorum.core.text import one_line

revision = "0001"
down_revision = None

_ROW_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    is_postgres = op.get_bind().dialect.name == "postgresql"
    if is_postgres:
        _add_pgvector()
    op.create_table(
        "claims",
        sa.Column("project", sa.String, nullable=False),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("project", "id"),
    )
    op.create_index("claims_by_state", "claims", ["project", "state"])
    op.create_table(
        "clashes",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("clashes_by_number", "clashes", ["project", "number"], unique=True)
    op.create_index("clashes_by_status", "clashes", ["project", "status"])
    op.create_table(
        "judgements",
        sa.Column("project", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("project", "key"),
    )
    op.create_table(
        "memories",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("superseded_by", _ROW_ID),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.ForeignKeyConstraint(["superseded_by"], ["memories.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("memories_by_digest", "memories", ["project", "digest"])
    op.create_index("memories_by_number", "memories", ["project", "number"], unique=True)
    op.create_table(
        "plan_events",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("agent", sa.String),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.Column("owner", sa.String),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("plan_events_by_kind", "plan_events", ["project", "kind"])
    op.create_index("plan_events_by_number", "plan_events", ["project", "number"], unique=True)
    op.create_table(
        "rulings",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("project", sa.String, nullable=False),
        sa.Column("retracted_at", sa.Float),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("rulings_by_number", "rulings", ["project", "number"], unique=True)
    op.create_table(
        "memory_vectors",
        sa.Column("project", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("memory_id", _ROW_ID, nullable=False),
        sa.Column("vector", sa.LargeBinary().with_variant(VECTOR(), "postgresql"), nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"]),
        sa.PrimaryKeyConstraint("project", "model", "memory_id"),
    )
    if is_postgres:
        op.create_table(
            "memory_words",
            sa.Column("memory_id", _ROW_ID, sa.ForeignKey("memories.id"), primary_key=True),
            sa.Column("size", sa.Integer, nullable=False),
            sa.Column("words", TSVECTOR, nullable=False),
        )
        # Every search would read the whole list of pending entries, whichever board they are on.
        op.execute(
            "CREATE INDEX memory_words_gin ON memory_words USING gin (words) WITH (fastupdate=off)"
        )


def _add_pgvector() -> None:
    try:
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except DBAPIError as error:
        raise UsageError(
            f"The database lacks pgvector: {one_line(str(error.orig).splitlines()[0])}",
            remedy="Install pgvector, and run `CREATE EXTENSION vector` in it as a superuser",
        ) from None
