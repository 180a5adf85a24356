"""Picks tasks and takes each through its steps. All task state is kept in the store."""

import hashlib
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import anyio
from anyio.abc import TaskGroup

from quorum.core.errors import QuorumError, explain
from quorum.core.masking import safe_text
from quorum.core.system.signals import until_signal
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text import one_line
from quorum.pipeline import budget, repository, service
from quorum.pipeline.backoff import pause_after
from quorum.pipeline.context import DaemonContext, prepare_worktrees_dir
from quorum.pipeline.notify import Notifier
from quorum.pipeline.steps import planning
from quorum.pipeline.steps.check_policy import check_base
from quorum.pipeline.steps.merging import merge, new_requests
from quorum.pipeline.steps.reviewing import review
from quorum.pipeline.steps.working import work
from quorum.pipeline.targets import NeedsPerson
from quorum.pipeline.task import ACTIVE, FINISHED, Task, TaskStatus
from quorum.pipeline.transitions import (
    Claimed,
    Parked,
    Refused,
    Resumed,
    TaskEvent,
    TransientFailure,
)
from quorum.pipeline.workers.log import agent_name
from quorum.sandbox.workspace import remove_folder
from quorum.seats.workers import remember_worker

Ending = Literal["idle", "drained", "stopped"]

_TICK_SECONDS = 0.2
_RECHECK_SECONDS = 1
# A person's review may take days, and each look costs several of GitHub's limited requests.
_POLLS_BETWEEN_LOOKS = 12
_WARNING_CHARACTERS = 600


async def _claim(context: DaemonContext, task: Task) -> TaskEvent:
    if task.review_pr:
        return Claimed(await context.target.tip(), None, None)
    # The suffix avoids the user's branch names, and another queue's on a shared remote.
    suffix = hashlib.sha256(f"{task.project} {task.created_at}".encode()).hexdigest()[:6]
    branch = f"quorum/task-{task.id}-{suffix}"
    await run_quick(context.folder(task).mkdir, mode=0o700, exist_ok=True)
    await planning.declare(context, task, branch)
    agent = agent_name(context.worker.name, task.id) if context.worker else None
    return Claimed(await context.target.tip(), branch, agent)


_STEPS: dict[TaskStatus, Callable[[DaemonContext, Task], Awaitable[TaskEvent]]] = {
    "open": _claim,
    "working": work,
    "rework": work,
    "in-review": review,
    "merging": merge,
}


def _terms(context: DaemonContext, task: Task) -> dict[str, object]:
    """Return what the task is held to. Its check and its need for approval outlive the daemon."""
    options = context.options
    terms: dict[str, object] = {
        "needs_approval": task.needs_approval or options.approve_merges,
        "max_rework": task.max_rework if options.max_rework is None else options.max_rework,
    }
    check = safe_text(options.check) if options.check else None
    if (check or context.drops_checks) and check != task.check:
        terms |= {"check": check, "check_is_masked": check != options.check}
        terms |= {"checked": None, "checked_merge": None}
    has_network = options.check_network
    if (check or has_network is not None) and bool(has_network) != task.check_network:
        terms |= {"check_network": bool(has_network), "checked": None, "checked_merge": None}
    return terms


def serve(context: DaemonContext, tell: Callable[[str], None]) -> Ending:
    with context.queue_dir.lock(about := context.about):
        first_tip = anyio.run(context.target.tip)
        repository.note_daemon(context.queue_dir.project, "daemon-started", about)
        remove_folder(context.worktrees.scratch)
        prepare_worktrees_dir(context)
        if context.worker:
            remember_worker(context.worker)
        tell(f"Serving {context.queue_dir.root}: {about}")
        ending = anyio.run(_Daemon(context, tell, first_tip).run)
        repository.note_daemon(context.queue_dir.project, "daemon-ended", ending)
    return ending


@dataclass
class _Daemon:
    context: DaemonContext
    tell: Callable[[str], None]
    first_tip: str
    running: dict[int, anyio.CancelScope] = field(default_factory=dict)
    waiting: set[int] = field(default_factory=set)
    """These running tasks wait for a person."""
    deferred: dict[int, float] = field(default_factory=dict)
    """This maps each task that waits for a plan or a reviewer to its next try. It uses no slot."""
    draining: bool = False
    is_out_of_money: bool = False
    """One task is parked at the total cap, so the rest of the queue stays open."""
    is_ready: bool = False
    notifier: Notifier = field(init=False)
    next_look: float = 0
    woken: anyio.Event = field(default_factory=anyio.Event)

    async def run(self) -> Ending:
        async with until_signal() as block:
            command, root = self.context.options.notify, self.context.queue_dir.root
            self.notifier = Notifier(command, root, block.tasks, self.tell)
            await self._tidy_worktrees_dir()
            await self._resume_capped()
            block.tasks.start_soon(self._get_ready_and_watch)
            ending = await self._dispatch(block.tasks)
            await self.notifier.finish()
            return ending
        return "stopped"

    async def _get_ready_and_watch(self) -> None:
        """This runs beside the dispatcher, so that a task can be cancelled during a long check."""
        await self._check_base()
        pause = await self._hear_reviews()
        self.is_ready = True
        self.woken.set()
        while self.context.options.repo:
            await anyio.sleep(pause)
            pause = await self._hear_reviews()

    async def _check_base(self) -> None:
        """Try the check before any worker is paid. If it cannot run at all, the daemon stops."""
        if self.context.options.check:
            self.tell(f"Trying the check on {self.context.target.base} before any task starts.")
        if report := await check_base(self.context, self.first_tip):
            warning = f"Warning: the check already fails on {self.context.target.base}."
            ending, _, output = report.partition("\n")
            self.tell(f"{warning} {ending} {one_line(output)[-_WARNING_CHARACTERS:]}")
            if not self.context.options.check_network:
                self.tell("If the check needs the network, start again with `--check-network`.")
            project = self.context.queue_dir.project
            await run_quick(repository.note_daemon, project, "warning", f"{warning} {report}")

    async def _hear_reviews(self) -> float:
        """Send back each task that awaits approval but has a new request for changes.

        Return the seconds until the next look.
        """
        context = self.context
        held = await run_quick(repository.awaiting, context.queue_dir.project, "approval")
        for task in (each for each in held if each.pr):
            # The merge reads the reviews again, so a failed look loses nothing.
            with suppress(QuorumError):
                event = new_requests(task, await context.target.reviews(task))
                if event and (sent := await run_quick(service.send_back, task, event)):
                    await self._report(sent)
        return max(_POLLS_BETWEEN_LOOKS, len(held)) * context.options.poll

    async def _resume_capped(self) -> None:
        project, options = self.context.queue_dir.project, self.context.options
        for task in await run_quick(repository.awaiting, project, *budget.CAPS):
            if await run_quick(budget.has_higher_cap, options, task):
                with suppress(Refused):
                    await self._report(await run_quick(repository.apply, task, Resumed()))
            elif task.awaits == "max-total-cost" and options.max_total_cost is not None:
                total = await run_quick(repository.total_spent, project)
                self.is_out_of_money = total.cost_usd >= options.max_total_cost

    async def _dispatch(self, tasks: TaskGroup) -> Ending:
        while True:
            self.woken = anyio.Event()
            await self._grant_requests()
            if self.is_ready:
                for task in await self._due():
                    self.running[task.id] = scope = anyio.CancelScope()
                    tasks.start_soon(self._run_task, task.id, scope)
                if not self.woken.is_set() and self.waiting.issuperset(self.running):
                    if self.draining:
                        return "drained"
                    if self.context.options.until_idle:
                        return "idle"
            with anyio.move_on_after(_TICK_SECONDS):
                await self.woken.wait()

    async def _grant_requests(self) -> None:
        for task in await run_quick(service.requested, self.context.queue_dir.project):
            if task.id in self.running:
                # The request is granted once the step and its worker have stopped.
                self.running[task.id].cancel()
                self.waiting.discard(task.id)
            else:
                await self._report(await run_quick(service.grant, task))

    async def _due(self) -> list[Task]:
        """Return the tasks that any daemon has begun, then the next ones in the queue."""
        project, busy = self.context.queue_dir.project, set(self.running)
        await self._watch_base()
        if (free := self.context.options.cap - len(busy)) <= 0:
            return []
        busy |= {number for number, until in self.deferred.items() if until > time.time()}
        due = [
            task
            for task in await run_quick(repository.listing, project, ACTIVE)
            if task.id not in busy
        ]
        if not (self.draining or self.is_out_of_money):
            due += await run_quick(repository.ready, project, free, busy)
        return [task for task in due if not task.request][:free]

    async def _watch_base(self) -> None:
        options = self.context.options
        if not options.self_update_drain or self.draining or time.time() < self.next_look:
            return
        self.next_look = time.time() + (options.poll if options.repo else _RECHECK_SECONDS)
        with suppress(QuorumError):
            self.draining = await self.context.target.tip() != self.first_tip
        if self.draining:
            self.tell(
                f"{self.context.target.base} has moved. The running tasks finish before a restart."
            )

    async def _run_task(self, task_id: int, scope: anyio.CancelScope) -> None:
        with scope:
            task = await run_quick(repository.get, self.context.queue_dir.project, task_id)
            await run_quick(budget.count_rest, task)
            task = await run_quick(repository.amend, task, **_terms(self.context, task))
            while task.status in _STEPS and task.blocked_by is None:
                await anyio.sleep(max(0, task.retry_at - time.time()))
                try:
                    event = await self._step(task)
                except NeedsPerson as wait:
                    task = await self._note_waiting(task, wait)
                    if wait.awaits != "checkout":
                        polls = 1 if wait.awaits == "plan" else _POLLS_BETWEEN_LOOKS
                        self.deferred[task_id] = time.time() + polls * self.context.options.poll
                        break
                    self.waiting.add(task_id)
                    await anyio.sleep(_RECHECK_SECONDS)
                    self.waiting.discard(task_id)
                    continue
                try:
                    with anyio.CancelScope(shield=True):
                        task = await run_quick(repository.apply, task, event)
                except Refused:
                    # A person may have given it a new dependency while it was being claimed.
                    if task.status != "open":
                        raise
                    break
                await self._report(task)
        del self.running[task_id]
        self.woken.set()

    async def _step(self, task: Task) -> TaskEvent:
        if task.pr and not self.context.options.repo:
            return Parked("It has a pull request, which needs `quorum serve --repo OWNER/NAME`.")
        try:
            return await _STEPS[task.status](self.context, task)
        except NeedsPerson:
            raise
        except Exception as error:  # noqa: BLE001 - one task's fault must not end the others
            reason = str(explain(error))
            return TransientFailure(
                reason, time.time() + pause_after(reason, task.setbacks, datetime.now())
            )

    async def _note_waiting(self, task: Task, wait: NeedsPerson) -> Task:
        if (task.reason, task.awaits) != (safe_text(str(wait)), wait.awaits):
            self.tell(f"task#{task.id} waits: {wait}")
            waiting = await run_quick(repository.note_waiting, task, str(wait), wait.awaits)
            # The reason changes whenever the person saves another file, which is no news.
            if task.awaits != wait.awaits:
                self.notifier.send(waiting)
        return await run_quick(repository.get, task.project, task.id)

    async def _report(self, task: Task) -> None:
        news = one_line(repository.describe(task), _WARNING_CHARACTERS)
        self.tell(f"task#{task.id} {task.status}: {news}".removesuffix(": "))
        self.is_out_of_money |= task.awaits == "max-total-cost"
        if task.needs_person or task.status == "done":
            self.notifier.send(task)
        if task.status == "cancelled":
            for stranded in await run_quick(repository.awaiting, task.project, "dependency"):
                if stranded.blocked_by == task.id:
                    await self._report(stranded)
        if task.status in FINISHED:
            await self._clean_up(task)
            self.deferred.clear()
            self.next_look = 0

    async def _tidy_worktrees_dir(self) -> None:
        """Finish what a killed daemon, or a person with no daemon running, has left undone."""
        for folder in await run_quick(lambda: list(self.context.worktrees_dir.glob("task-[0-9]*"))):
            with suppress(Refused, ValueError):
                number = int(folder.name.removeprefix("task-"))
                task = await run_quick(repository.get, self.context.queue_dir.project, number)
                if task.status in FINISHED:
                    await self._clean_up(task)

    async def _clean_up(self, task: Task) -> None:
        # The folder is removed last, because it shows that the cleanup is unfinished.
        with suppress(QuorumError):
            await run_quick(planning.release, self.context.queue_dir, task)
            if task.merge_commit and task.branch:
                await self.context.target.discard(task)
            await run_slow(remove_folder, self.context.folder(task))
