"""Finds and adds people, who are known by their email address."""

import time

from email_validator import EmailNotValidError, validate_email
from sqlalchemy import Connection, select

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.team.accounts.model import Person
from quorum.team.database.tables import new_id, people

# Changes to accounts are rare and short, so they all take this one lock.
ACCOUNTS = "accounts"


def checked_email(typed: str) -> str:
    """Return the address in lower case, with its domain in ASCII, so that none mimics another."""
    try:
        found = validate_email(
            typed[:1000].strip(),
            allow_smtputf8=False,
            allow_display_name=True,
            check_deliverability=False,
            test_environment=True,
        )
    except EmailNotValidError as error:
        raise UsageError(
            f"That is not an email address. {one_line(str(error))}",
            remedy="Write it as name@example.com",
        ) from None
    if "=?" in found.local_part:
        # A mail's header would decode this, and the link would go to another address.
        raise UsageError("An email address cannot hold `=?`", remedy="Write it as name@example.com")
    return str(found.ascii_email).lower()


def find(db: Connection, email: str) -> Person | None:
    found = db.scalar(select(people.c.id).filter_by(email=email))
    return Person(found, email) if found else None


def find_or_add(db: Connection, email: str) -> Person:
    if known := find(db, email):
        return known
    person = Person(new_id(), email)
    db.execute(people.insert().values(id=person.id, email=email, created_at=time.time()))
    return person
