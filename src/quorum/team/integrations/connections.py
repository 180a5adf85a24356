"""Keeps each organisation's connection to a service: its secrets, its pauses and its last error."""

import time
from dataclasses import dataclass
from typing import Any, Literal, get_args

from sqlalchemy import Connection, bindparam, select

from quorum.core.errors import QuorumError
from quorum.team.context import Team
from quorum.team.database.base import put
from quorum.team.database.tables import connections
from quorum.team.integrations.encryption import decrypt, encrypt
from quorum.team.integrations.errors import IntegrationError

ServiceName = Literal["github", "notion"]
SecretName = Literal["token", "webhook_secret"]

SERVICES: dict[ServiceName, str] = {"github": "GitHub", "notion": "Notion"}
_REFUSED_TOKEN_SECONDS = 300
_LONGEST_PAUSE = 24 * 3600
POLL_IS_DUE = (
    connections.c.poll_at <= bindparam("now"),
    connections.c.paused_until <= bindparam("now"),
)


@dataclass(frozen=True)
class Integration:
    """Names one organisation's connection to one service. Every use of a token starts here."""

    team: Team
    organisation_id: str
    service: ServiceName

    @property
    def key(self) -> dict[str, str]:
        return {"organisation_id": self.organisation_id, "service": self.service}

    @property
    def lock(self) -> str:
        return f"{self.service} of {self.organisation_id}"

    def row(self, db: Connection) -> Any:
        return db.execute(select(connections).filter_by(**self.key)).first()

    def load(self) -> Any:
        """Return its row in `connections`, or None if the service is not connected."""
        with self.team.database.reading() as db:
            return self.row(db)

    def secret(self, name: SecretName = "token") -> str:
        if not (row := self.load()):
            cause = f"{SERVICES[self.service]} is not connected"
            raise IntegrationError(cause, remedy="Give its token first")
        return self.decrypted(row, name)

    def decrypted(self, row: Any, name: SecretName) -> str:
        return decrypt(self.team.settings, getattr(row, name), f"{name} for {self.lock}")

    def encrypted(self, name: SecretName, secret: str) -> dict[str, str]:
        return {name: encrypt(self.team.settings, secret, f"{name} for {self.lock}")}

    def save(self, db: Connection, **values: object) -> None:
        """Store new settings. They get a fresh start, with no error and no pause."""
        values |= {"paused_until": 0, "poll_at": 0, "poll_failed": False}
        values |= {"last_error": None, "last_error_at": None}
        put(db, connections, self.key | values, used_at=0)

    def update(self, db: Connection, **values: object) -> None:
        db.execute(connections.update().filter_by(**self.key).values(values))

    def note(self, **values: object) -> None:
        with self.team.database.writing(self.lock) as db:
            self.update(db, **values)


def failure(error: QuorumError) -> dict[str, object]:
    """Return the columns that record an error. A rate limit pauses every use of the token."""
    now = time.time()
    values: dict[str, object] = {"last_error": str(error), "last_error_at": now}
    if isinstance(error, IntegrationError):
        wait = _REFUSED_TOKEN_SECONDS if error.status == 401 else error.wait
        if wait is not None:
            values["paused_until"] = now + min(wait, _LONGEST_PAUSE)
    return values


def encrypt_anew(team: Team) -> int:
    """Encrypt every secret with the present key, and return how many neither key opens."""
    with team.database.reading() as db:
        stored = db.execute(select(connections.c.organisation_id, connections.c.service)).all()
    unreadable = 0
    for each in (Integration(team, *key) for key in stored):
        with team.database.writing(each.lock) as db:
            row = each.row(db)
            for name in [name for name in get_args(SecretName) if getattr(row, name, None)]:
                try:
                    each.update(db, **each.encrypted(name, each.decrypted(row, name)))
                except IntegrationError:
                    unreadable += 1
    return unreadable


def take_poll(team: Team, service: ServiceName) -> Integration | None:
    """Return a connection whose poll is due, and keep the other processes from polling it too."""
    now, stored = time.time(), connections.c
    is_due = stored.service == service, *POLL_IS_DUE
    with team.database.reading() as db:
        due = select(stored.organisation_id).where(*is_due).order_by(stored.poll_at)
        candidates = [Integration(team, each, service) for each in db.scalars(due, {"now": now})]
    for each in candidates:
        later = connections.update().values(poll_at=now + team.settings.poll_seconds)
        with team.database.writing(each.lock) as db:
            if db.execute(later.filter_by(**each.key).where(*is_due), {"now": now}).rowcount:
                return each
    return None
