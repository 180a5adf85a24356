"""Holds what the two databases share: transactions, errors and migration."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Engine, Table, exists, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, OperationalError, TimeoutError

from quorum.core.errors import Fault
from quorum.core.masking import safe_line
from quorum.plans.storage.interfaces import Storage
from quorum.store.migrating import Migrations

MIGRATIONS = Migrations(Path(__file__).with_name("migrations") / "versions", "team_version")


class TeamDatabase(ABC):
    """Is the `Database` of every board, and holds the server's own tables too."""

    engine: Engine
    storage: Storage

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]:
        """Open one consistent view, without waiting for any writer."""

    @abstractmethod
    def writing(self, board: str) -> AbstractContextManager[Connection]:
        """Become the only writer under this name, which is a board's key or any other text."""

    def damaged(self, problem: str) -> Fault:
        return Fault(
            f"The server's database is damaged ({problem}); it was left as it is",
            remedy="Ask the server's operator to restore a backup",
            code="store_damaged",
        )

    def close(self) -> None:
        self.engine.dispose()

    def migrate(self) -> None:
        """Bring the tables up to date. Of several processes that start at once, one does it."""
        with self.writing("migrations") as db:
            if MIGRATIONS.are_due(MIGRATIONS.stored(db), "The server's database"):
                MIGRATIONS.apply(db)


class DatabaseUnavailable(Fault):
    """Its message goes to any caller, so `detail` keeps what only the operator may read."""

    code = "store_unavailable"

    def __init__(self, detail: object) -> None:
        super().__init__(
            "The server cannot use its database just now",
            remedy="Try again in a moment. If that fails too, tell the server's operator",
        )
        self.detail = safe_line(str(detail), 500)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        if isinstance(error, OperationalError) or error.connection_invalidated:
            raise DatabaseUnavailable(error.orig) from error
        raise
    except TimeoutError as error:
        raise DatabaseUnavailable("Every connection is in use") from error


def upsert(db: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return (postgresql if db.dialect.name == "postgresql" else sqlite).insert(table)  # type: ignore[no-any-return]


def put(db: Connection, table: Table, values: Mapping[str, object], **if_new: object) -> None:
    """Store the values in the row whose primary key they hold, and add that row if need be."""
    changes = {name: value for name, value in values.items() if name not in table.primary_key.c}
    row = upsert(db, table).values(**values, **if_new)
    db.execute(row.on_conflict_do_update(index_elements=table.primary_key, set_=changes))


def any_row(db: Connection, *where: ColumnElement[bool]) -> bool:
    return bool(db.scalar(select(exists().where(*where))))
