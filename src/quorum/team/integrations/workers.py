"""Sends the outbox's entries and polls the services, in the background of every process."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio
from sqlalchemy import literal, select, union

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick
from quorum.team.context import Team
from quorum.team.database import tables
from quorum.team.database.base import DatabaseUnavailable
from quorum.team.integrations import outbox
from quorum.team.integrations.connections import (
    POLL_IS_DUE,
    SERVICES,
    Integration,
    ServiceName,
    failure,
    take_poll,
)
from quorum.team.integrations.errors import IntegrationError
from quorum.team.integrations.github import merges, posting
from quorum.team.integrations.notion import mirror, task_sync
from quorum.team.operation import jobs
from quorum.team.requests.refusals import explain_to_caller

_LOOK_SECONDS = 0.5
_LONGEST_POLL_SECONDS = 300


@dataclass(frozen=True)
class _Worker:
    service: ServiceName
    send: Callable[[outbox.Attempt], Awaitable[None]]
    poll: Callable[[Integration], Awaitable[None]]

    async def send_outbox(self, team: Team) -> None:
        while not team.stopping.is_set():
            if not (attempt := await run_quick(outbox.take, team, self.service)):
                return
            if error := await self._error_of(self.send(attempt), attempt.deadline - time.time()):
                await _record(outbox.postpone, attempt, error)
            else:
                await _record(outbox.finish, attempt)

    async def poll_services(self, team: Team) -> None:
        while integration := await run_quick(take_poll, team, self.service):
            error = await self._error_of(self.poll(integration), _LONGEST_POLL_SECONDS)
            values = failure(error) if error else {"polled_at": time.time()}
            await run_quick(integration.note, poll_failed=bool(error), **values)

    async def _error_of(self, work: Awaitable[None], seconds: float) -> QuorumError | None:
        try:
            with anyio.fail_after(seconds):
                await work
        except TimeoutError:
            cause = f"{SERVICES[self.service]} did not answer in time"
            return IntegrationError(cause, remedy="It will be tried again")
        except Exception as error:  # noqa: BLE001 - one bad entry must not stop the others
            return explain_to_caller(error)
        return None


async def _record(write: Callable[..., None], *args: object) -> None:
    """Outlast a restart of the database, so that the entry need not wait for its lease to end."""
    while True:
        try:
            return await run_quick(write, *args)
        except DatabaseUnavailable:
            await anyio.sleep(_LOOK_SECONDS)


_WORKERS = (
    _Worker("github", posting.send, merges.poll),
    _Worker("notion", mirror.send, task_sync.poll),
)
_JOBS: dict[tuple[str, str], jobs.Job] = {("send", w.service): w.send_outbox for w in _WORKERS}
_JOBS |= {("poll", w.service): w.poll_services for w in _WORKERS}
# This is all that an idle server asks. Each job then checks for itself what it may take.
_DUE = union(
    select(literal("send"), tables.outbox.c.service).where(*outbox.IS_DUE),
    select(literal("poll"), tables.connections.c.service).where(*POLL_IS_DUE),
)


async def work(team: Team) -> None:
    """Start each job when it is due. They run side by side, so a slow service delays no other."""
    under_way: set[jobs.Job] = set()

    def due() -> set[jobs.Job]:
        with team.database.reading() as db:
            return {_JOBS[kind, name] for kind, name in db.execute(_DUE, {"now": time.time()})}

    async def run(job: jobs.Job) -> None:
        await jobs.attempt(team, job)
        under_way.remove(job)

    async def look_for_work(_: Team) -> None:
        for job in await run_quick(due) - under_way:
            under_way.add(job)
            running.start_soon(run, job)

    async with anyio.create_task_group() as running:
        await jobs.repeat(team, look_for_work, _LOOK_SECONDS)
