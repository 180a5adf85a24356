"""Opens the one SQLite file, which any number of servers and shells share."""

import atexit
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError, OperationalError

from quorum.core.errors import Fault
from quorum.core.system.locks import lock
from quorum.core.system.paths import make_private, state_folder
from quorum.store.migrating import Migrations

BUSY_SECONDS = 60
_NEEDS_COMPACTING = 1

_engines: dict[Path, Engine] = {}
_opening = threading.Lock()


def database_path() -> Path:
    return state_folder() / "quorum.db"


def reading() -> AbstractContextManager[Connection]:
    """Open one consistent view of the store."""
    return _transaction("BEGIN")


def writing() -> AbstractContextManager[Connection]:
    """Become the only writer, so that what the block has read is still true when it writes."""
    return _transaction("BEGIN IMMEDIATE")


def compact() -> None:
    """Give the space of deleted rows back to the disk."""
    with _explained(), _engine().connect() as db:
        _compact(db)


def damaged(problem: object) -> Fault:
    return Fault(
        f"The database {database_path()} is damaged ({problem}); it was left as it is",
        remedy="Move it and its -wal file aside to start afresh. `sqlite3 FILE .recover` may "
        "save its runs",
        code="store_damaged",
    )


@contextmanager
def _transaction(begin: str) -> Iterator[Connection]:
    with _explained(), _engine().begin() as db:
        db.exec_driver_sql(begin)
        yield db


def _engine() -> Engine:
    path = database_path()
    with _opening:
        if path not in _engines:
            _engines[path] = _open(path)
            # Closing the last connection folds the write-ahead log into the file.
            atexit.register(_engines[path].dispose)
        return _engines[path]


def sqlite_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # The driver's own transactions begin too late to be IMMEDIATE.
        connect_args={"isolation_level": None, "timeout": BUSY_SECONDS},
        hide_parameters=True,
        # Writers that wait for the lock must not use up the connections that readers need.
        max_overflow=-1,
    )
    event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA foreign_keys=ON"))
    return engine


def _open(path: Path) -> Engine:
    engine = sqlite_engine(path)
    try:
        # SQLite does not wait for a rival that is switching the same new file to WAL.
        with lock(make_private(path.parent)):
            if not path.exists():
                # SQLite gives its side files this file's mode.
                path.touch(mode=0o600)
            with engine.begin() as db:
                _migrate(db)
            with engine.connect() as db:
                _finish_upgrade(db)
    except BaseException:
        engine.dispose()
        raise
    return engine


def _migrate(db: Connection) -> None:
    migrations = Migrations()
    stored = migrations.stored(db)
    if not migrations.are_due(stored, f"The database {database_path()}"):
        return
    db.exec_driver_sql("PRAGMA journal_mode=WAL")
    db.exec_driver_sql("BEGIN IMMEDIATE")
    migrations.apply(db)
    if stored is not None:
        db.exec_driver_sql(f"PRAGMA user_version={_NEEDS_COMPACTING}")


def _finish_upgrade(db: Connection) -> None:
    """Rewrite the file, whose free pages and log still hold what a migration has removed."""
    if db.exec_driver_sql("PRAGMA user_version").scalar() == _NEEDS_COMPACTING:
        # A full disk must not lock the user out. The mark stays, so the next start tries again.
        with suppress(OperationalError):
            if _compact(db):
                db.exec_driver_sql("PRAGMA user_version=0")


def _compact(db: Connection) -> bool:
    """Return False if a reader kept the log from being emptied."""
    db.exec_driver_sql("VACUUM")
    return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise _explain(error.orig) from error


def _explain(error: BaseException | None) -> Fault:
    path = database_path()
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return Fault(
                f"The database {path} cannot be written ({error}); the disk may be full",
                remedy="Free some space and try again. What was stored is safe, and `quorum "
                "resume` finishes an interrupted run",
                code="store_full",
            )
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return Fault(
                f"Another program has kept the database {path} locked for {BUSY_SECONDS} s",
                remedy="Close that program and try again",
                code="store_busy",
            )
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return Fault(
                f"The database {path} cannot be opened for writing ({error})",
                remedy="Check its permissions, or set XDG_STATE_HOME to a writable folder",
                code="store_unwritable",
            )
    return damaged(error)
