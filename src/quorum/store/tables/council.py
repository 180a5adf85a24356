"""The council's tables."""

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    String,
    Table,
    Text,
)

from quorum.store.tables import metadata

runs = Table(
    "runs",
    metadata,
    Column("id", String, primary_key=True),
    Column("created_at", Float, nullable=False),
    Column("project", String, nullable=False),
    Column("root", String, nullable=False),
    Column("branch", String),
    Column("workflow", String, nullable=False),
    Column("subject", Text, nullable=False),
    Column("roster", String, nullable=False),
    Column("state", String, nullable=False),
    Column("gate", String, nullable=False),
    Column("verdict", String),
    Column("stop_reason", Text),
    Column("needs_snapshot", Boolean, nullable=False),
    # The large columns come last, so that a listing never has to read past them.
    Column("host_answer", Text),
    Column("research", Text),
    Column("matrix", Text, nullable=False),
    Column("brief", Text, nullable=False),
    Index("runs_by_age", "created_at"),
    Index("runs_by_state", "state"),
    Index("runs_by_branch", "project", "branch", "created_at"),
)

# Apart from the runs, because most readers of a run never need its diff.
diffs = Table(
    "diffs",
    metadata,
    Column("run_id", String, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("parts", Text, nullable=False),
    Column("since", Text),
    Column("changed_files", Text),
)

calls = Table(
    "calls",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", String, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    Column("key", String, nullable=False),
    Column("state", String, nullable=False),
    Column("record", Text, nullable=False),
    Index("calls_by_run", "run_id"),
    Index("calls_by_key", "key"),
)

patches = Table(
    "patches",
    metadata,
    Column("run_id", String, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("row_id", String, primary_key=True),
    Column("record", Text, nullable=False),
)

# No foreign key: a decision outlives the pruning of its run.
decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", String, nullable=False),
    Column("run_id", String, nullable=False),
    Column("row_id", String, nullable=False),
    Column("decision", String, nullable=False),
    Column("reason", Text, nullable=False),
    Column("decided_by", String, nullable=False),
    Column("decided_at", Float, nullable=False),
    Column("undone_at", Float),
    Column("path", String),
    Column("evidence", Text, nullable=False),
    Index("decisions_by_run", "run_id"),
    Index("decisions_by_path", "project", "path"),
)

# No foreign key: how a review left its serious rows outlives the pruning of its run.
record = Table(
    "record",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("lasts", Boolean, nullable=False),
    # This is null for a run of an earlier release that has not been entered yet.
    Column("entry", Text),
    Index("record_by_project", "project"),
)

# A new review finds its entries by these commits and hashes of lines, without reading the others.
record_terms = Table(
    "record_terms",
    metadata,
    Column("term", String, primary_key=True),
    Column("run_id", String, ForeignKey("record.run_id", ondelete="CASCADE"), primary_key=True),
    Index("record_terms_by_run", "run_id"),
)
