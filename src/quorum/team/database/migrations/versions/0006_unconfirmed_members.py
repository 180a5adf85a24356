"""Marks the members who joined by an invite without proving their address."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("members", sa.Column("is_unconfirmed", sa.Boolean))
