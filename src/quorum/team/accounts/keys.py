"""Makes, lists, revokes and recognises personal keys. Each is bound to one organisation."""

import time
from dataclasses import dataclass, fields

from sqlalchemy import bindparam, select

from quorum.core.errors import UsageError
from quorum.plans import validation
from quorum.team.accounts import members
from quorum.team.accounts.model import Moment, TeamMember
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import DAY, digest_of, new_token
from quorum.team.context import Team
from quorum.team.database import tables
from quorum.team.database.tables import api_keys, new_id
from quorum.team.errors import NoSuchThing, NotSignedIn
from quorum.team.requests import limits

MOST_KEYS = 100
MOST_DAYS = 3650
_USE_SECONDS = 60
_HOLDER = members.CURRENT.add_columns(
    api_keys.c.id.label("key_id"), api_keys.c.expires_at, api_keys.c.last_used_at
).where(
    api_keys.c.person_id == tables.members.c.person_id,
    api_keys.c.organisation_id == tables.members.c.organisation_id,
    api_keys.c.digest == bindparam("digest"),
)


@dataclass(frozen=True)
class ListedKey:
    id: str
    name: str
    ends_with: str
    created_at: Moment
    expires_at: Moment | None
    last_used_at: Moment | None


@dataclass(frozen=True)
class NewKey(ListedKey):
    key: str
    """This is shown once, and only its digest is stored."""


def create(team: Team, member: TeamMember, name: str, days: int | None = None) -> NewKey:
    member.require("keep_keys")
    if days is not None and not 1 <= days <= MOST_DAYS:
        cause = f"A key can last from 1 to {MOST_DAYS} days"
        raise UsageError(cause, remedy="Give such a number, or none for a key that never expires")
    if len(list_keys(team, member)) >= MOST_KEYS:
        raise UsageError(f"You have {MOST_KEYS} keys already", remedy="Revoke one first")
    key, now = f"cqk_{new_token()}", time.time()
    expires_at = now + days * DAY if days else None
    listed = ListedKey(new_id(), validation.phrase("name", name), key[-4:], now, expires_at, None)
    with team.database.writing(ACCOUNTS) as db:
        # A key that is made during its owner's removal must not come alive if they return.
        if not members.current(db, member.organisation.id, member.person.id):
            raise members.not_a_member(named=True)
        db.execute(api_keys.insert().values(**vars(listed), **_of(member), digest=digest_of(key)))
    return NewKey(**vars(listed), key=key)


def list_keys(team: Team, member: TeamMember) -> list[ListedKey]:
    member.require("keep_keys")
    query = select(*(api_keys.c[field.name] for field in fields(ListedKey))).filter_by(
        **_of(member)
    )
    with team.database.reading() as db:
        return [ListedKey(*row) for row in db.execute(query.order_by(api_keys.c.created_at))]


def revoke(team: Team, member: TeamMember, key_id: str) -> None:
    member.require("keep_keys")
    with team.database.writing(ACCOUNTS) as db:
        if not db.execute(api_keys.delete().filter_by(id=key_id, **_of(member))).rowcount:
            raise NoSuchThing("You have no such key", remedy="Check the list of your keys")


def recognise(team: Team, key: str) -> TeamMember:
    now = time.time()
    with team.database.reading() as db:
        row = db.execute(_HOLDER, {"digest": digest_of(key)}).first()
    if row is None or (row.expires_at and row.expires_at <= now):
        raise NotSignedIn(
            "The key has expired" if row else "The key is not known here, or it has been revoked",
            remedy=f"Make a new one at {team.url}/settings",
        )
    if (row.last_used_at or 0) < now - _USE_SECONDS:
        with team.database.writing(f"key {row.key_id}") as db:
            db.execute(api_keys.update().filter_by(id=row.key_id).values(last_used_at=now))
    return members.as_member(row, row.key_id)


def count_request(team: Team, holder: TeamMember) -> None:
    limit = team.settings.key_requests_per_minute
    refusal = f"This key has made over {limit:,} requests in a minute"
    limits.spend(team, f"key {holder.key_id}", limit, 60, refusal)


def _of(member: TeamMember) -> dict[str, str]:
    return {"organisation_id": member.organisation.id, "person_id": member.person.id}
