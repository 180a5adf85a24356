"""Reads a board once for all the calls that wait on it, and wakes only those whose plan has news.

Otherwise every event would have each waiting call read the whole board.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

import anyio

from quorum.core.threads import run_quick
from quorum.plans.board import Board
from quorum.plans.service.judging import is_behind
from quorum.team.database.base import DatabaseUnavailable

# A plan that goes idle is no event until its board is read.
_IDLE_CHECK_SECONDS = 60
_RETRY_SECONDS = 0.5
# The events of a busy board are read together.
_PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class Interest:
    """Says what a call waits on, and the last event that it has seen."""

    claim_id: str
    clash_id: str | None
    seen: int


@dataclass(frozen=True)
class _Standings:
    last_event: int
    changed_in: dict[str, int]
    """This has the event that last changed each open plan's verdict or clashes."""
    open_clashes: set[str]

    def have_news_for(self, interest: Interest) -> bool:
        has_closed = interest.clash_id and interest.clash_id not in self.open_clashes
        changed_in = self.changed_in.get(interest.claim_id, self.last_event)
        return (self.last_event if has_closed else changed_in) > interest.seen


@dataclass
class _Watch:
    board: Board
    waiters: dict[asyncio.Event, Interest] = field(default_factory=dict)
    latest: _Standings | None = None

    def __post_init__(self) -> None:
        self.task = asyncio.create_task(self._follow())
        self.task.add_done_callback(self._wake_all)

    def _wake_all(self, ended: asyncio.Task[None]) -> None:
        for woken in self.waiters:
            woken.set()

    async def _follow(self) -> None:
        while True:
            try:
                self.latest = await run_quick(self._read)
            except DatabaseUnavailable:
                await anyio.sleep(_RETRY_SECONDS)
                continue
            for woken, interest in self.waiters.items():
                if self.latest.have_news_for(interest):
                    woken.set()
            await anyio.sleep(_PAUSE_SECONDS)
            with anyio.move_on_after(_IDLE_CHECK_SECONDS), suppress(DatabaseUnavailable):
                await self.board.storage.waker.wait(self.board.key, self.latest.last_event)

    def _read(self) -> _Standings:
        with self.board.read_plans() as store:
            last = store.last_event()
            changed_in = {
                plan.id: last if is_behind(store, plan) else plan.compared_in
                for plan in store.plans.values()
            }
            return _Standings(last, changed_in, {clash.id for clash in store.clashes})


class BoardWatcher:
    """Watches each board for as long as a call in this process waits on it."""

    def __init__(self) -> None:
        self._watches: dict[str, _Watch] = {}

    async def wait(self, board: Board, interest: Interest) -> None:
        watch = self._watches.get(board.key) or self._watches.setdefault(board.key, _Watch(board))
        if watch.latest and watch.latest.have_news_for(interest):
            return
        watch.waiters[woken := asyncio.Event()] = interest
        try:
            if not watch.task.done():
                await woken.wait()
            if watch.task.done():
                # This raises the error that ended the watch.
                watch.task.result()
        finally:
            del watch.waiters[woken]
            if not watch.waiters:
                self._watches.pop(board.key).task.cancel()
