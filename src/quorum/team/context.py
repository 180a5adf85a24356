"""Defines the one object that holds what a running server or an operator's command needs."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from quorum.core.errors import Fault
from quorum.plans.records import BoardEvent
from quorum.team.database.base import DatabaseUnavailable, TeamDatabase, put
from quorum.team.database.sqlite import SqliteDatabase
from quorum.team.database.tables import server_facts
from quorum.team.requests.strangers import Strangers
from quorum.team.requests.waits import OpenWaits
from quorum.team.settings import PREFIX, TeamSettings

DEFAULT_URL = "http://127.0.0.1:8000"


@dataclass(frozen=True)
class TeamBoard:
    """Says whose board a key is, and for which repository."""

    id: str
    organisation_id: str
    repository: str


BoardObserver = Callable[["Team", Connection, TeamBoard, BoardEvent], None]


@dataclass(frozen=True)
class Team:
    settings: TeamSettings
    database: TeamDatabase
    url: str
    """Every link begins with this, and never with what a request says that the host is."""
    observers: Sequence[BoardObserver] = ()
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """This is set when the process is asked to stop. Waits and streams must then end."""
    waits: OpenWaits = field(default_factory=OpenWaits)
    strangers: Strangers = field(default_factory=Strangers)

    def stop(self) -> None:
        self.stopping.set()
        self.waits.end_all()


@contextmanager
def open_team(
    settings: TeamSettings, observers: Sequence[BoardObserver] = (), serving_at: str | None = None
) -> Iterator[Team]:
    """Open the database. A command's links begin with the address that was last served."""
    address = settings.database_url and settings.database_url.get_secret_value()
    with open_database(settings, address or None) as database:
        with database.writing("server facts") as db:
            if serving_at:
                put(db, server_facts, {"name": "url", "value": serving_at})
            served = db.scalar(select(server_facts.c.value).filter_by(name="url"))
        yield Team(settings, database, settings.public_url or served or DEFAULT_URL, observers)


@contextmanager
def open_database(settings: TeamSettings, address: str | None) -> Iterator[TeamDatabase]:
    """Open and migrate the PostgreSQL database at this address, or else the SQLite file."""
    database: TeamDatabase
    if address:
        from quorum.team.database.postgres import PostgresDatabase

        database, remedy = PostgresDatabase(address), "Check its URL, and that PostgreSQL runs"
    else:
        database = SqliteDatabase(settings.data_folder)
        remedy = f"Check {settings.data_folder}, or set {PREFIX}DATA_FOLDER to another folder"
    try:
        try:
            database.migrate()
        except DatabaseUnavailable as error:
            cause = f"The database cannot be opened: {error.detail}"
            raise Fault(cause, remedy=remedy, code=error.code) from None
        yield database
    finally:
        database.close()
