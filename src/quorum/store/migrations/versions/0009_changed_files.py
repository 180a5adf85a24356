"""Stores the masked text of each run's changed files beside its diff."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("diffs", Column("changed_files", Text))
