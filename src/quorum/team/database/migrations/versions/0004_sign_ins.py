"""Lets a sign-in reach several organisations, and keeps ended invites and forms' replies."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("invited_to", sa.JSON))
    sessions = sa.table("sessions", sa.column("confined_to"), sa.column("invited_to", sa.JSON))
    confined = sa.select(sessions.c.confined_to).where(sessions.c.confined_to.is_not(None))
    for organisation in op.get_bind().scalars(confined.distinct()).all():
        ours = sessions.update().filter_by(confined_to=organisation)
        op.execute(ours.values(invited_to=[organisation]))
    with op.batch_alter_table("sessions") as table:
        table.drop_column("confined_to")
    op.add_column("invites", sa.Column("ended", sa.String))
    op.create_table(
        "form_replies",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("reply", sa.LargeBinary),
        sa.Column("expires_at", sa.Float, nullable=False),
    )
