"""The server's own tables as they are today. A change here needs a migration.

Boards are kept in the tables of `store/tables/plans.py`, where `project` is `boards.id`.
"""

import secrets
from typing import Any

from sqlalchemy import (
    Column,
    Dialect,
    Float,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    TypeDecorator,
    UniqueConstraint,
)

from quorum.core.text import inert

metadata = MetaData()


class PlainText(TypeDecorator[str]):
    """Text that any caller may have typed. PostgreSQL refuses a NUL, even in a comparison."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and inert(value)


def new_id() -> str:
    """Return an id that tells nothing of how many others there are."""
    return secrets.token_hex(8)


def reference(name: str, table: str, *, nullable: bool = False, **options: Any) -> Column[str]:
    return Column(name, PlainText, ForeignKey(f"{table}.id"), nullable=nullable, **options)


people = Table(
    "people",
    metadata,
    Column("id", PlainText, primary_key=True),
    Column("email", PlainText, nullable=False, unique=True),
    Column("github_id", PlainText, unique=True),
    Column("created_at", Float, nullable=False),
)

organisations = Table(
    "organisations",
    metadata,
    Column("id", PlainText, primary_key=True),
    Column("slug", PlainText, nullable=False, unique=True),
    Column("name", PlainText, nullable=False),
    Column("created_at", Float, nullable=False),
)

members = Table(
    "members",
    metadata,
    reference("organisation_id", "organisations", primary_key=True),
    reference("person_id", "people", primary_key=True, index=True),
    Column("role", PlainText, nullable=False),
    Column("joined_at", Float, nullable=False),
    Column("removed_at", Float),
)

invites = Table(
    "invites",
    metadata,
    Column("id", PlainText, primary_key=True),
    Column("digest", PlainText, nullable=False, unique=True),
    reference("organisation_id", "organisations", index=True),
    reference("created_by", "people"),
    Column("email", PlainText),
    Column("role", PlainText, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("expires_at", Float, nullable=False),
)

domains = Table(
    "domains",
    metadata,
    reference("organisation_id", "organisations", primary_key=True),
    Column("name", PlainText, primary_key=True, index=True),
    Column("role", PlainText, nullable=False),
    Column("challenge", PlainText, nullable=False),
    Column("proved_at", Float),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", PlainText, primary_key=True),
    Column("digest", PlainText, nullable=False, unique=True),
    reference("organisation_id", "organisations"),
    reference("person_id", "people", index=True),
    Column("name", PlainText, nullable=False),
    Column("ends_with", PlainText, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("expires_at", Float),
    Column("last_used_at", Float),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", PlainText, primary_key=True),
    reference("person_id", "people", index=True),
    reference("organisation_id", "organisations", nullable=True),
    reference("confined_to", "organisations", nullable=True),
    Column("expires_at", Float, nullable=False),
)

# A link without an address is the first administrator's.
sign_in_links = Table(
    "sign_in_links",
    metadata,
    Column("digest", PlainText, primary_key=True),
    Column("email", PlainText),
    reference("organisation_id", "organisations", nullable=True),
    Column("expires_at", Float, nullable=False),
)

boards = Table(
    "boards",
    metadata,
    Column("id", PlainText, primary_key=True),
    reference("organisation_id", "organisations"),
    Column("repository", PlainText, nullable=False),
    Column("created_at", Float, nullable=False),
    UniqueConstraint("organisation_id", "repository"),
)

allowances = Table(
    "allowances",
    metadata,
    Column("name", PlainText, primary_key=True),
    Column("used", Integer, nullable=False),
    Column("ends_at", Float, nullable=False),
)

server_facts = Table(
    "server_facts",
    metadata,
    Column("name", PlainText, primary_key=True),
    Column("value", PlainText, nullable=False),
)
