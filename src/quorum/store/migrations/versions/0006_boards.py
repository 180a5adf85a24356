"""Scopes the ids of plan coordination by board, and adds judgements, owners and vectors' models."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, String, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.drop_index("claims_by_state")
    op.rename_table("claims", "old_claims")
    op.create_table(
        "claims",
        Column("project", String, primary_key=True),
        Column("id", String, primary_key=True),
        Column("state", String, nullable=False),
        Column("record", Text, nullable=False),
    )
    op.create_index("claims_by_state", "claims", ["project", "state"])
    op.execute("INSERT INTO claims SELECT project, id, state, record FROM old_claims")
    op.drop_table("old_claims")

    # Every record keeps the id that its users know.
    for table in ("clashes", "rulings", "memories", "plan_events"):
        op.add_column(table, Column("number", Integer))
        op.execute(f"UPDATE {table} SET number = id")
        op.create_index(f"{table}_by_number", table, ["project", "number"], unique=True)
    op.drop_index("rulings_by_project")
    op.drop_index("plan_events_by_project")
    op.add_column("plan_events", Column("owner", String))
    op.create_index("plan_events_by_kind", "plan_events", ["project", "kind"])

    op.rename_table("memory_vectors", "old_vectors")
    op.create_table(
        "memory_vectors",
        Column("project", String, primary_key=True),
        Column("model", String, primary_key=True),
        Column("memory_id", Integer, ForeignKey("memories.id"), primary_key=True),
        Column("vector", LargeBinary, nullable=False),
    )
    op.execute(
        "INSERT INTO memory_vectors SELECT project, 'Xenova/all-MiniLM-L6-v2', memory_id, vector "
        "FROM old_vectors JOIN memories ON memories.id = memory_id"
    )
    op.drop_table("old_vectors")

    op.create_table(
        "judgements",
        Column("project", String, primary_key=True),
        Column("key", String, primary_key=True),
        Column("record", Text, nullable=False),
    )
