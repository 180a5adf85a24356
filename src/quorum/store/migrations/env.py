"""Alembic's entry point, which `Migrations.apply` reaches for either database."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
