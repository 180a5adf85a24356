"""Creates organisations. Whoever creates one is its administrator."""

import re
import time

from sqlalchemy import Connection, select

from quorum.core.errors import UsageError
from quorum.plans import validation
from quorum.team.accounts import members, sessions
from quorum.team.accounts.model import Organisation, Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.context import Team
from quorum.team.database.tables import new_id, organisations
from quorum.team.errors import NotAllowed

_LONGEST_NAME = 80


def may_create(team: Team, visitor: Visitor) -> bool:
    """The first comes from the operator's link or command, so that no stranger can claim it."""
    return team.settings.open_organisations and visitor.has_proved_address


def create(team: Team, visitor: Visitor, name: str) -> Organisation:
    if not may_create(team, visitor):
        raise NotAllowed(
            "You cannot create an organisation on this server",
            remedy="Ask an administrator for an invite, or the operator for an organisation",
        )
    with team.database.writing(ACCOUNTS) as db:
        if find(db, name):
            cause = "An organisation has that name already"
            raise UsageError(cause, remedy="Choose another", code="conflict")
        created = add(db, name)
        members.admit(db, created.id, visitor.person, "admin")
        sessions.make_default(db, visitor, created.id)
    return created


def any_exists(db: Connection) -> bool:
    return bool(db.scalar(select(organisations.c.id).limit(1)))


def find(db: Connection, name: str) -> Organisation | None:
    row = db.execute(select(organisations).filter_by(slug=_slug(name))).first()
    return Organisation(row.id, row.slug, row.name) if row else None


def add(db: Connection, name: str) -> Organisation:
    added = Organisation(new_id(), _slug(name), validation.phrase("name", name))
    db.execute(organisations.insert().values(**vars(added), created_at=time.time()))
    return added


def _slug(name: str) -> str:
    slug = "-".join(re.findall(r"[^\W_]+", validation.phrase("name", name).casefold()))
    if not slug or len(name) > _LONGEST_NAME:
        cause = f"The name needs a letter or a digit, and at most {_LONGEST_NAME} characters"
        raise UsageError(cause, remedy="Choose another")
    return slug
