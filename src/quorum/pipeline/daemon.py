"""Picks tasks and takes each through its steps. All that it knows of them is in the store."""

import hashlib
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import anyio
from anyio.abc import TaskGroup

from quorum.core.errors import QuorumError, explain
from quorum.core.threads import brief, bulk
from quorum.pipeline import repository, service
from quorum.pipeline.backoff import pause_after
from quorum.pipeline.context import Shop, prepare_floor
from quorum.pipeline.steps import planning
from quorum.pipeline.steps.merging import merge
from quorum.pipeline.steps.reviewing import review
from quorum.pipeline.steps.working import work
from quorum.pipeline.targets import Held
from quorum.pipeline.task import ACTIVE, FINISHED, Status, Task
from quorum.pipeline.transitions import Claimed, Event, Parked, Refused, Setback
from quorum.pipeline.workers.log import agent_name
from quorum.sandbox.workspace import remove_folder

Ending = Literal["idle", "drained", "stopped"]

_TICK_SECONDS = 0.2
_HELD_SECONDS = 1


async def _claim(shop: Shop, task: Task) -> Event:
    if task.review_pr:
        return Claimed(await shop.forge.tip(), None, None)
    # The mark keeps clear of the user's branches, and of another queue's on a shared remote.
    mark = hashlib.sha256(f"{task.project} {task.created_at}".encode()).hexdigest()[:6]
    branch = f"quorum/task-{task.id}-{mark}"
    await brief(shop.folder(task).mkdir, mode=0o700, exist_ok=True)
    await planning.declare(shop, task, branch)
    agent = agent_name(shop.worker.name, task.id) if shop.worker else None
    return Claimed(await shop.forge.tip(), branch, agent)


_STEPS: dict[Status, Callable[[Shop, Task], Awaitable[Event]]] = {
    "open": _claim,
    "working": work,
    "rework": work,
    "in-review": review,
    "merging": merge,
}


def serve(shop: Shop, tell: Callable[[str], None]) -> Ending:
    with shop.yard.lock(about := shop.about):
        first_tip = anyio.run(shop.forge.tip)
        repository.note_daemon(shop.yard.project, "daemon-started", about)
        remove_folder(shop.trees.scratch)
        prepare_floor(shop)
        tell(f"Serving {shop.yard.root}: {about}")
        ending = anyio.run(_Daemon(shop, tell, first_tip).run)
        repository.note_daemon(shop.yard.project, "daemon-ended", ending)
    return ending


@dataclass
class _Daemon:
    shop: Shop
    tell: Callable[[str], None]
    first_tip: str
    in_hand: dict[int, anyio.CancelScope] = field(default_factory=dict)
    held: set[int] = field(default_factory=set)
    """Those in hand that wait for a person."""
    deferred: dict[int, float] = field(default_factory=dict)
    """Open tasks whose plans must wait, and when to ask again. They use no slot."""
    draining: bool = False
    next_look: float = 0
    news: anyio.Event | None = None

    async def run(self) -> Ending:
        ending: Ending = "stopped"
        # One that is ignored, as under `nohup`, stays ignored.
        stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        heeded = [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]
        with anyio.open_signal_receiver(*heeded) as signals:
            async with anyio.create_task_group() as tasks:

                async def stop_on_signal() -> None:
                    await anext(signals)
                    tasks.cancel_scope.cancel()

                tasks.start_soon(stop_on_signal)
                await self._tidy_floor()
                ending = await self._dispatch(tasks)
                tasks.cancel_scope.cancel()
        return ending

    async def _dispatch(self, tasks: TaskGroup) -> Ending:
        while True:
            self.news = news = anyio.Event()
            await self._grant_requests()
            for task in await self._due():
                self.in_hand[task.id] = scope = anyio.CancelScope()
                tasks.start_soon(self._attend, task.id, scope)
            if not news.is_set() and self.held.issuperset(self.in_hand):
                if self.draining:
                    return "drained"
                if self.shop.orders.until_idle:
                    return "idle"
            with anyio.move_on_after(_TICK_SECONDS):
                await news.wait()

    async def _grant_requests(self) -> None:
        for task in await brief(service.requested, self.shop.yard.project):
            if task.id in self.in_hand:
                # Granted once its step has stopped, and its worker with it.
                self.in_hand[task.id].cancel()
                self.held.discard(task.id)
            else:
                await self._report(await brief(service.grant, task))

    async def _due(self) -> list[Task]:
        """What was begun, by this daemon or one before it, and then what is next in the queue."""
        project, busy = self.shop.yard.project, set(self.in_hand)
        await self._watch_base()
        if (free := self.shop.orders.cap - len(busy)) <= 0:
            return []
        due = [
            task for task in await brief(repository.listing, project, ACTIVE) if task.id not in busy
        ]
        if not self.draining:
            busy |= {number for number, until in self.deferred.items() if until > time.time()}
            due += await brief(repository.ready, project, free, busy)
        return [task for task in due if not task.request][:free]

    async def _watch_base(self) -> None:
        orders = self.shop.orders
        if not orders.self_update_drain or self.draining or time.time() < self.next_look:
            return
        self.next_look = time.time() + (orders.poll if orders.repo else _HELD_SECONDS)
        with suppress(QuorumError):
            self.draining = await self.shop.forge.tip() != self.first_tip
        if self.draining:
            self.tell(f"{self.shop.forge.base} has moved. Finishing what is in hand, to restart.")

    async def _attend(self, task_id: int, scope: anyio.CancelScope) -> None:
        with scope:
            task = await brief(repository.get, self.shop.yard.project, task_id)
            while task.status in _STEPS:
                await anyio.sleep(max(0, task.retry_at - time.time()))
                try:
                    event = await self._step(task)
                except Held as wait:
                    task = await self._hold(task, str(wait))
                    if task.status == "open":
                        self.deferred[task_id] = time.time() + self.shop.orders.poll
                        break
                    self.held.add(task_id)
                    await anyio.sleep(_HELD_SECONDS)
                    self.held.discard(task_id)
                    continue
                with anyio.CancelScope(shield=True):
                    task = await brief(repository.apply, task, event)
                await self._report(task)
        del self.in_hand[task_id]
        if self.news:
            self.news.set()

    async def _step(self, task: Task) -> Event:
        if task.pr and not self.shop.orders.repo:
            return Parked("It has a pull request, which needs `quorum serve --repo OWNER/NAME`.")
        try:
            return await _STEPS[task.status](self.shop, task)
        except Held:
            raise
        except Exception as error:  # noqa: BLE001 - one task's fault must not end the others
            reason = str(explain(error))
            return Setback(reason, time.time() + pause_after(reason, task.setbacks, datetime.now()))

    async def _hold(self, task: Task, reason: str) -> Task:
        if task.reason != reason:
            self.tell(f"task#{task.id} waits: {reason}")
            await brief(repository.hold, task, reason)
        return await brief(repository.get, task.project, task.id)

    async def _report(self, task: Task) -> None:
        self.tell(f"task#{task.id} {task.status}: {repository.describe(task)}".removesuffix(": "))
        if task.status in FINISHED:
            await self._clear_away(task)
            self.deferred.clear()
            self.next_look = 0

    async def _tidy_floor(self) -> None:
        """Finish what a killed daemon, or a person with no daemon running, has left undone."""
        for folder in await brief(lambda: list(self.shop.floor.glob("task-[0-9]*"))):
            with suppress(Refused, ValueError):
                number = int(folder.name.removeprefix("task-"))
                task = await brief(repository.get, self.shop.yard.project, number)
                if task.status in FINISHED:
                    await self._clear_away(task)

    async def _clear_away(self, task: Task) -> None:
        # The folder goes last, since it is what says that the rest is still to do.
        with suppress(QuorumError):
            await bulk(planning.release, self.shop.yard, task)
            if task.merge_commit and task.branch:
                await self.shop.forge.discard(task)
            await bulk(remove_folder, self.shop.folder(task))
