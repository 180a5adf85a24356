"""Keeps a small team's data in one SQLite file."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection

from quorum.core.system.locks import lock
from quorum.core.system.paths import make_private
from quorum.plans.storage.sqlite import sqlite_storage
from quorum.store.database import sqlite_engine
from quorum.team.database.base import TeamDatabase, explained


class SqliteDatabase(TeamDatabase):
    def __init__(self, folder: Path) -> None:
        self.path = folder / "team.db"
        self.engine = sqlite_engine(self.path)
        self.storage = sqlite_storage(self)

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def writing(self, board: str) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN IMMEDIATE")

    def migrate(self) -> None:
        # SQLite does not wait for a rival that is switching the same new file to WAL.
        with lock(make_private(self.path.parent)):
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with self._transaction("PRAGMA journal_mode=WAL"):
                pass
            super().migrate()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with explained(), self.engine.begin() as db:
            db.exec_driver_sql(begin).close()
            yield db
