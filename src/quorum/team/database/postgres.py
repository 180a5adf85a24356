"""Keeps the server's data in PostgreSQL, which any number of processes share."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from sqlalchemy import Connection, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError

from quorum.core.errors import UsageError
from quorum.plans.storage.interfaces import Storage
from quorum.team.database.base import TeamDatabase, explained
from quorum.team.database.postgres_search import PostgresText, PostgresVectors
from quorum.team.database.postgres_waker import PostgresWaker

_CONNECTIONS = 20
# A writer holds a connection while it waits for the lock, so one board's must not take them all.
_WRITERS_EACH = 3
# These notice a database whose machine has vanished. The operator's URL can set others.
_OPTIONS = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "30000"}
# A process that freezes while it holds a board's lock loses it after this long.
SILENT_WRITER_SECONDS = 60.0
_LOCK = text(
    "SELECT set_config('idle_in_transaction_session_timeout', :silence, true), "
    "pg_advisory_xact_lock(:number)"
)


class PostgresDatabase(TeamDatabase):
    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = None
        if not url or url.get_backend_name() not in ("postgres", "postgresql"):
            # What was typed is not repeated, because it holds a password.
            raise UsageError(
                "The database's address is not a PostgreSQL URL",
                remedy="Write it as postgresql://USER:PASSWORD@HOST/DATABASE",
            )
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**_OPTIONS, **url.query}),
            # A pooler such as PgBouncer gives each transaction another connection, which
            # lacks the statements that were prepared on the last.
            connect_args={"client_encoding": "utf8", "prepare_threshold": None},
            hide_parameters=True,
            # Under a stricter level, a writer would not see what was committed while it waited.
            isolation_level="READ COMMITTED",
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_pre_ping=True,
            pool_use_lifo=True,
        )
        self._turns = WeakValueDictionary[str, threading.Semaphore]()
        self._making_turns = threading.Lock()
        self._waker = PostgresWaker(self.engine)
        self.storage = Storage(self, PostgresText(), PostgresVectors(), self._waker)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with explained(), self.engine.connect() as db:
            db.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            with db.begin():
                yield db

    @contextmanager
    def writing(self, board: str) -> Iterator[Connection]:
        digest = hashlib.sha256(board.encode(errors="replace")).digest()
        with self._making_turns:
            turn = self._turns.setdefault(board, threading.Semaphore(_WRITERS_EACH))
        with turn, explained(), self.engine.begin() as db:
            number = int.from_bytes(digest[:8], signed=True)
            db.execute(_LOCK, {"number": number, "silence": f"{SILENT_WRITER_SECONDS}s"})
            yield db

    def close(self) -> None:
        self._waker.close()
        super().close()
