"""The tables of plan coordination as they are today. A change here needs a migration.

They also run on PostgreSQL. `project` is a board's key. `number` is the id that people see, and
each board counts its own.
"""

from sqlalchemy import (
    BigInteger,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
)

from quorum.store.tables import metadata

# SQLite counts up only an INTEGER key, which has 64 bits there.
_ROW_ID = BigInteger().with_variant(Integer, "sqlite")

claims = Table(
    "claims",
    metadata,
    Column("project", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("state", String, nullable=False),
    Column("record", Text, nullable=False),
    Index("claims_by_state", "project", "state"),
)

clashes = Table(
    "clashes",
    metadata,
    Column("id", _ROW_ID, primary_key=True),
    Column("project", String, nullable=False),
    Column("status", String, nullable=False),
    Column("record", Text, nullable=False),
    Column("number", Integer),
    Index("clashes_by_status", "project", "status"),
    Index("clashes_by_number", "project", "number", unique=True),
)

rulings = Table(
    "rulings",
    metadata,
    Column("id", _ROW_ID, primary_key=True),
    Column("project", String, nullable=False),
    Column("retracted_at", Float),
    Column("record", Text, nullable=False),
    Column("number", Integer),
    Index("rulings_by_number", "project", "number", unique=True),
)

memories = Table(
    "memories",
    metadata,
    Column("id", _ROW_ID, primary_key=True),
    Column("project", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("superseded_by", _ROW_ID, ForeignKey("memories.id")),
    Column("record", Text, nullable=False),
    Column("number", Integer),
    Index("memories_by_digest", "project", "digest"),
    Index("memories_by_number", "project", "number", unique=True),
)

memory_vectors = Table(
    "memory_vectors",
    metadata,
    Column("project", String, primary_key=True),
    Column("model", String, primary_key=True),
    Column("memory_id", _ROW_ID, ForeignKey("memories.id"), primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

judgements = Table(
    "judgements",
    metadata,
    Column("project", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("record", Text, nullable=False),
)

plan_events = Table(
    "plan_events",
    metadata,
    Column("id", _ROW_ID, primary_key=True),
    Column("project", String, nullable=False),
    Column("at", Float, nullable=False),
    Column("kind", String, nullable=False),
    Column("agent", String),
    Column("record", Text, nullable=False),
    Column("number", Integer),
    Column("owner", String),
    Index("plan_events_by_number", "project", "number", unique=True),
    Index("plan_events_by_kind", "project", "kind"),
)

BOARD_TABLES = (claims, clashes, rulings, memories, memory_vectors, judgements, plan_events)
