"""Repeats background jobs. Every process runs each job, so a job must be safe beside itself."""

import time
from collections.abc import Awaitable, Callable

import anyio

from quorum.core.system.threads import run_quick
from quorum.team.context import Team
from quorum.team.database.base import DatabaseUnavailable
from quorum.team.database.tables import allowances, form_replies, invites, sessions, sign_in_links
from quorum.team.requests.refusals import log

Job = Callable[[Team], Awaitable[None]]


async def repeat(team: Team, job: Job, pause_seconds: float) -> None:
    while True:
        await attempt(team, job)
        await anyio.sleep(pause_seconds)


async def attempt(team: Team, job: Job) -> None:
    """Run one round. A failure is logged, and does not reach the caller."""
    try:
        await job(team)
    except DatabaseUnavailable as error:
        log.warning("%s must wait for the database: %s", job.__name__, error.detail)
    except Exception:  # noqa: BLE001 - the top-level handler of a job
        log.exception("%s failed, and will be tried again.", job.__name__)


async def delete_expired(team: Team) -> None:
    def delete() -> None:
        expiring = invites, sessions, sign_in_links, form_replies
        for end in (allowances.c.ends_at, *(table.c.expires_at for table in expiring)):
            with team.database.writing("expiry") as db:
                db.execute(end.table.delete().where(end < time.time()))

    await run_quick(delete)
