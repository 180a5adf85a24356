"""Reads a board once for all the calls that wait on it, and wakes only those whose plan has news.

Otherwise every event would have each waiting call read the whole board.
"""

import asyncio
from dataclasses import dataclass, field

import anyio
from anyio.lowlevel import RunVar

from quorum.core.errors import Fault
from quorum.core.system.threads import run_quick
from quorum.plans.board import Board
from quorum.plans.records import Actor
from quorum.plans.service.judging import is_behind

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
                await self._pass_on_news()
            except Fault as error:
                # A wait outlasts a restart of the database.
                if error.code != "store_unavailable":
                    raise
                await anyio.sleep(_RETRY_SECONDS)

    async def _pass_on_news(self) -> None:
        self.latest = await run_quick(self._read)
        for woken, interest in self.waiters.items():
            if self.latest.have_news_for(interest):
                woken.set()
        await anyio.sleep(_PAUSE_SECONDS)
        with anyio.move_on_after(_IDLE_CHECK_SECONDS):
            await self.board.storage.waker.wait(self.board.key, self.latest.last_event)

    def _read(self) -> _Standings:
        with self.board.read_plans() as store:
            last = store.last_event()
            changed_in = {
                plan.id: last if is_behind(store, plan) else plan.compared_in
                for plan in store.plans.values()
            }
            return _Standings(last, changed_in, {clash.id for clash in store.clashes})


_watches: RunVar[dict[str, _Watch]] = RunVar("watched boards")


async def wait_for_plan(board: Board, actor: Actor, interest: Interest, seconds: float) -> bool:
    """Return True once the plan or its clash may have changed, or False when the time is up."""
    if (watches := _watches.get(None)) is None:
        _watches.set(watches := {})
    watch = watches.get(board.key) or watches.setdefault(board.key, _Watch(board))
    if watch.latest and watch.latest.have_news_for(interest):
        return True
    watch.waiters[woken := asyncio.Event()] = interest
    try:
        if not watch.task.done():
            with anyio.move_on_after(seconds):
                await woken.wait()
        if watch.task.done():
            # This raises the error that ended the watch.
            watch.task.result()
        return woken.is_set()
    finally:
        del watch.waiters[woken]
        if not watch.waiters:
            watches.pop(board.key).task.cancel()
