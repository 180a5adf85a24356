"""Makes and spends one-time sign-in links. Looking at a link never spends it."""

import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from quorum.core.errors import UsageError
from quorum.team.accounts import domains, members, organisations, people, sessions
from quorum.team.accounts.model import Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import DAY, digest_of, new_token
from quorum.team.context import Team
from quorum.team.database.tables import sign_in_links

_SPENT = "This link has been used, or has expired"
_ADDRESSED = sign_in_links.c.email.is_not(None)


def issue(
    team: Team, db: Connection, email: str, seconds: float, organisation_id: str | None = None
) -> str:
    return f"{team.url}/sign-in/{_store(db, seconds, email, organisation_id)}"


def addressee(team: Team, token: str) -> str:
    """Return the address that the link signs in."""
    with team.database.reading() as db:
        if email := db.scalar(select(sign_in_links.c.email).where(*_live(token))):
            return str(email)
    raise _spent()


def sign_in(team: Team, token: str, visitor: Visitor | None) -> str:
    """Spend the link, and return the session's cookie."""
    with team.database.writing(ACCOUNTS) as db:
        if not (link := _take(db, token, _ADDRESSED)):
            raise _spent()
        person = people.find_or_add(db, link.email)
        domains.admit_by_address(db, person)
        return sessions.start(db, person, link.organisation_id, visitor)


def issue_for_setup(team: Team) -> str | None:
    """Return a link for the first administrator, unless there is an organisation already."""
    with team.database.writing(ACCOUNTS) as db:
        return None if organisations.any_exists(db) else f"{team.url}/setup/{_store(db, DAY)}"


def check_setup(team: Team, token: str) -> None:
    with team.database.reading() as db:
        query = select(sign_in_links.c.digest).where(*_live(token), ~_ADDRESSED)
        if not db.scalar(query) or organisations.any_exists(db):
            raise _spent_setup()


def set_up(team: Team, token: str, email: str, organisation: str, visitor: Visitor | None) -> str:
    """Spend the first administrator's link, and return the session's cookie."""
    with team.database.writing(ACCOUNTS) as db:
        if not _take(db, token, ~_ADDRESSED) or organisations.any_exists(db):
            raise _spent_setup()
        person = people.find_or_add(db, people.checked_email(email))
        first = organisations.add(db, organisation)
        members.admit(db, first.id, person, "admin")
        return sessions.start(db, person, first.id, visitor)


def _store(
    db: Connection, seconds: float, email: str | None = None, organisation_id: str | None = None
) -> str:
    token = new_token()
    row = {"digest": digest_of(token), "email": email, "organisation_id": organisation_id}
    db.execute(sign_in_links.insert().values(**row, expires_at=time.time() + seconds))
    return token


def _take(db: Connection, token: str, kind: ColumnElement[bool]) -> Row[Any] | None:
    taken = sign_in_links.delete().where(*_live(token), kind)
    return db.execute(taken.returning(sign_in_links)).first()


def _live(token: str) -> tuple[ColumnElement[bool], ...]:
    return sign_in_links.c.digest == digest_of(token), sign_in_links.c.expires_at > time.time()


def _spent() -> UsageError:
    return UsageError(_SPENT, remedy="Ask for a new one on the sign-in page", code="spent")


def _spent_setup() -> UsageError:
    remedy = "Sign in, or get a new link from `quorum team add-member`"
    return UsageError(_SPENT, remedy=remedy, code="spent")
