"""Sends the outbox's entries and polls the services, in the background of every process."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick
from quorum.team.context import Team
from quorum.team.database.base import DatabaseUnavailable
from quorum.team.integrations import outbox
from quorum.team.integrations.connections import (
    SERVICES,
    Integration,
    ServiceName,
    failure,
    take_poll,
)
from quorum.team.integrations.errors import IntegrationError
from quorum.team.integrations.github import merges, posting
from quorum.team.integrations.notion import mirror, task_sync
from quorum.team.operation.jobs import Job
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
# Each has a job of its own, so that a slow service or a long poll delays nothing else.
JOBS: dict[Job, float] = {worker.send_outbox: _LOOK_SECONDS for worker in _WORKERS}
JOBS |= {worker.poll_services: 2 * _LOOK_SECONDS for worker in _WORKERS}
