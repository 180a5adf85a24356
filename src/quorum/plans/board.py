"""Defines the board that every use case takes, and how its transactions begin."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from quorum.plans.models.interfaces import Embedder, PlanModel
from quorum.plans.records import BoardEvent, Plan
from quorum.plans.storage.interfaces import Storage
from quorum.plans.storage.repository import BoardStore


@dataclass(frozen=True)
class Board:
    """One repository's plans, rulings and memory. Making one costs nothing."""

    key: str
    storage: Storage
    extractor: PlanModel | None = None
    judge: PlanModel | None = None
    embedder: Embedder | None = None
    how_to_get_a_judge: str = ""
    on_event: Callable[[Connection, BoardEvent], None] | None = None
    """This runs inside the transaction that logs an event, so what it writes commits with it."""
    clash_page: Callable[[str], str] | None = None
    """This gives the address where a person rules on a clash, if that is not in a shell."""
    task_notes: Callable[[BoardStore, Plan], list[str]] | None = None
    """This says what a tracker knows of the task that a new plan names."""
    publication: Callable[["Board", str], Awaitable[dict[str, Any]]] | None = None
    """A board that passes handoffs on itself says here what became of one plan's."""

    @contextmanager
    def read(self) -> Iterator[BoardStore]:
        """Open one consistent view. It takes no write lock."""
        with self.storage.database.reading() as db:
            yield BoardStore(db, self.key, self.storage)

    @contextmanager
    def write(self) -> Iterator[BoardStore]:
        """Lock out the board's other writers. Call no model, git or network meanwhile."""
        with self.storage.database.writing(self.key) as db:
            yield (store := BoardStore(db, self.key, self.storage))
            if self.on_event:
                for event in store.logged:
                    self.on_event(db, event)
            if store.logged:
                self.storage.waker.notify(db, self.key)

    @contextmanager
    def read_plans(self) -> Iterator[BoardStore]:
        """Open a view without idle plans. It writes only if one has gone idle."""
        with self.read() as store:
            if not store.idle_plans():
                yield store
                return
        with self.write_plans() as store:
            yield store

    @contextmanager
    def write_plans(self) -> Iterator[BoardStore]:
        """Lock the board, and retire the plans that have gone idle."""
        with self.write() as store:
            if idle := store.idle_plans():
                for plan in idle:
                    store.retire(plan, "idle")
                store.recompare()
            yield store
