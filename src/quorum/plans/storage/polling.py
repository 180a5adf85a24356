"""Wakes waiters by polling, which works on any database."""

from dataclasses import dataclass

import anyio
from sqlalchemy import Connection

from quorum.core.system.threads import run_quick
from quorum.plans.storage.interfaces import Database
from quorum.plans.storage.repository import last_number
from quorum.store.tables.plans import plan_events


@dataclass(frozen=True)
class PollingWaker:
    database: Database
    seconds: float = 0.1

    def notify(self, db: Connection, board: str) -> None:
        """Do nothing, as the next poll finds the event."""

    async def wait(self, board: str, seen: int) -> None:
        while await run_quick(self._last_event, board) <= seen:  # noqa: ASYNC110
            await anyio.sleep(self.seconds)

    def _last_event(self, board: str) -> int:
        with self.database.reading() as db:
            return last_number(db, plan_events, board)
