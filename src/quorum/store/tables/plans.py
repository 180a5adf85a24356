"""The tables of plan coordination as they are today. A change here needs a migration."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, LargeBinary, String, Table, Text

from quorum.store.tables import metadata

claims = Table(
    "claims",
    metadata,
    Column("id", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("state", String, nullable=False),
    Column("record", Text, nullable=False),
    Index("claims_by_state", "project", "state"),
)

clashes = Table(
    "clashes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("status", String, nullable=False),
    Column("record", Text, nullable=False),
    Index("clashes_by_status", "project", "status"),
)

rulings = Table(
    "rulings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("retracted_at", Float),
    Column("record", Text, nullable=False),
    Index("rulings_by_project", "project"),
)

memories = Table(
    "memories",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("superseded_by", Integer, ForeignKey("memories.id")),
    Column("record", Text, nullable=False),
    Index("memories_by_digest", "project", "digest"),
)

memory_vectors = Table(
    "memory_vectors",
    metadata,
    Column("memory_id", Integer, ForeignKey("memories.id"), primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

plan_events = Table(
    "plan_events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("at", Float, nullable=False),
    Column("kind", String, nullable=False),
    Column("agent", String),
    Column("record", Text, nullable=False),
    Index("plan_events_by_project", "project", "id"),
)
