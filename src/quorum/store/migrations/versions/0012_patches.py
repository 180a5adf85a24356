"""Stores the tested patch of each row that has one."""

from alembic import op
from sqlalchemy import Column, ForeignKey, String, Text

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "patches",
        Column("run_id", String, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("row_id", String, primary_key=True),
        Column("record", Text, nullable=False),
    )
