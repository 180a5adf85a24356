"""The server's own tables as they are today. A change here needs a migration.

Boards are kept in the tables of `store/tables/plans.py`, where `project` is `boards.id`.
"""

import secrets
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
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
    Column("is_unconfirmed", Boolean),
)

# An invite that has `ended` as "accepted" or "revoked" stays, so that its link can say so.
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
    Column("ended", PlainText),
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
    Column("invited_to", JSON(none_as_null=True)),
    Column("expires_at", Float, nullable=False),
)

# `reply` is encrypted, and empty while the form is being carried out.
form_replies = Table(
    "form_replies",
    metadata,
    Column("digest", PlainText, primary_key=True),
    Column("reply", LargeBinary),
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

# `token` and `webhook_secret` are encrypted. The webhook is GitHub's, and the sources are Notion's.
connections = Table(
    "connections",
    metadata,
    reference("organisation_id", "organisations", primary_key=True),
    Column("service", PlainText, primary_key=True),
    Column("token", PlainText, nullable=False),
    Column("account", PlainText, nullable=False),
    Column("webhook_secret", PlainText),
    Column("webhook_at", Float),
    Column("tasks_source", PlainText),
    Column("tasks_title", PlainText),
    Column("decisions_source", PlainText),
    Column("decisions_title", PlainText),
    # This gives, for each earlier database for decisions, the last `memories.id` that it may hold.
    Column("former_sources", JSON(none_as_null=True)),
    Column("used_at", Float, nullable=False),
    Column("paused_until", Float, nullable=False),
    Column("poll_at", Float, nullable=False),
    Column("polled_at", Float),
    Column("poll_failed", Boolean, nullable=False),
    Column("last_error", PlainText),
    Column("last_error_at", Float),
)

repository_links = Table(
    "repository_links",
    metadata,
    reference("board_id", "boards", primary_key=True),
    Column("github_id", PlainText, nullable=False),
    Column("read_until", Float, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", PlainText, primary_key=True),
    reference("organisation_id", "organisations", index=True),
    reference("board_id", "boards"),
    Column("service", PlainText, nullable=False),
    Column("subject", PlainText, nullable=False),
    Column("event", Integer, nullable=False),
    Column("summary", PlainText, nullable=False),
    Column("record", PlainText, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("due_at", Float, nullable=False, index=True),
    Column("leased_until", Float, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", PlainText),
    Column("is_plans_error", Boolean),
    Index("outbox_by_subject", "board_id", "subject", "event"),
)

tasks = Table(
    "tasks",
    metadata,
    reference("organisation_id", "organisations", primary_key=True),
    Column("id", PlainText, primary_key=True),
    Column("task_ref", PlainText, nullable=False),
    Column("title", PlainText, nullable=False),
    Column("status", PlainText, nullable=False),
    Column("is_done", Boolean, nullable=False),
    Column("assignees", PlainText, nullable=False),
    Column("url", PlainText, nullable=False),
    Column("position", Integer, nullable=False),
    Column("ref_key", PlainText, nullable=False),
    Column("title_key", PlainText, nullable=False),
    Index("tasks_by_ref", "organisation_id", "ref_key"),
    Index("tasks_by_title", "organisation_id", "title_key"),
)

former_task_names = Table(
    "former_task_names",
    metadata,
    reference("organisation_id", "organisations", primary_key=True),
    Column("key", PlainText, primary_key=True),
    Column("task_id", PlainText, primary_key=True),
    Column("until", Float, nullable=False),
)
