"""Alembic's entry point. It runs inside the transaction that `TeamDatabase.migrate` has opened."""

from alembic import context

from quorum.team.database.base import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
