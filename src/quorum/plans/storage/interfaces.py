"""Says what a board needs of a database. `tests/rig/conformance.py` checks each one.

All other SQL is SQLAlchemy Core on `store/tables/plans.py`, and runs on SQLite and PostgreSQL.
The two indexes know an entry by its row's `memories.id`.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection

from quorum.core.errors import QuorumError


class Database(Protocol):
    def reading(self) -> AbstractContextManager[Connection]:
        """Open one consistent view, without waiting for any writer."""

    def writing(self, board: str) -> AbstractContextManager[Connection]:
        """Become the board's only writer, and see all that earlier writers committed."""

    def damaged(self, problem: str) -> QuorumError:
        """Return the error for a record that cannot be read."""


class TextIndex(Protocol):
    def add(self, db: Connection, board: str, row: int, body: str) -> None: ...

    def remove(self, db: Connection, board: str, row: int) -> None: ...

    def find(
        self, db: Connection, board: str, phrases: Mapping[str, int], threshold: int
    ) -> list[int]:
        """Return the rows whose matched phrases are worth `threshold` or more, best first.

        A phrase is any text. Its words match in order, whatever their case or ending.
        """


class VectorIndex(Protocol):
    def last_row(self, db: Connection, board: str, model: str) -> int:
        """Return the newest row that has this model's vector, or 0."""

    def add(self, db: Connection, board: str, model: str, vectors: Mapping[int, bytes]) -> None:
        """Store vectors for rows that are newer than `last_row`."""

    def remove(self, db: Connection, board: str, row: int) -> None: ...

    def nearest(
        self, db: Connection, board: str, model: str, vector: bytes, threshold: float
    ) -> list[int]:
        """Return the rows whose cosine with the vector reaches `threshold`, nearest first."""


class Waker(Protocol):
    def notify(self, db: Connection, board: str) -> None:
        """Arrange to wake the board's waiters, in any process, once this transaction commits."""

    async def wait(self, board: str, seen: int) -> None:
        """Return once the board has an event whose number is above `seen`."""


@dataclass(frozen=True)
class Storage:
    database: Database
    text: TextIndex
    vectors: VectorIndex
    waker: Waker
