"""Assembles the server from its routers, background jobs and observers of boards."""

import asyncio
import multiprocessing
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType
from typing import Any

import anyio
from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

import quorum
from quorum.core.errors import QuorumError
from quorum.team import boards
from quorum.team.api import account_routes, board_routes, call_routes, mcp_endpoint, sign_in
from quorum.team.context import BoardObserver, Team, open_team
from quorum.team.integrations import routes as integration_routes
from quorum.team.integrations import workers
from quorum.team.integrations.github import posting, webhook
from quorum.team.integrations.notion import mirror
from quorum.team.operation import jobs, monitoring
from quorum.team.requests.guard import RequestGuard
from quorum.team.requests.refusals import RefusalBody, refuse
from quorum.team.requests.repeats import RepeatedForms
from quorum.team.settings import load_team_settings
from quorum.team.web import (
    account_pages,
    assets,
    board_forms,
    board_pages,
    entry_pages,
    integration_pages,
    live,
    reference,
)

ROUTERS: list[APIRouter] = [
    monitoring.router,
    sign_in.router,
    mcp_endpoint.router,
    account_routes.router,
    board_routes.router,
    call_routes.router,
    assets.router,
    entry_pages.router,
    account_pages.router,
    board_pages.router,
    board_forms.router,
    live.router,
    reference.router,
    integration_routes.router,
    webhook.router,
    integration_pages.router,
]
# Each has the seconds between the end of one round and the start of the next.
JOBS: dict[jobs.Job, float] = {jobs.delete_expired: 3600, boards.recheck_plans: 5}
# Each runs inside the transaction that logs a board's event.
OBSERVERS: list[BoardObserver] = [posting.queue, mirror.queue]


def create_app() -> FastAPI:
    app = FastAPI(
        title="Code Quorum team server",
        version=quorum.__version__,
        lifespan=_lifespan,
        # FastAPI's own pages load their scripts from another origin.
        docs_url=None,
        redoc_url=None,
        # Its redirects would take their host from the request.
        redirect_slashes=False,
        responses={"4XX": {"model": RefusalBody, "description": "A refusal, with its remedy"}},
    )
    app.state.error_page = entry_pages.error_page
    for router in ROUTERS:
        app.include_router(router)
    for kind in (QuorumError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(RepeatedForms)
    app.add_middleware(RequestGuard)
    app.add_middleware(monitoring.RequestMetrics)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
    with open_team(load_team_settings(), OBSERVERS) as team:
        for number in (signal.SIGINT, signal.SIGTERM):
            _stop_on(number, team)
        _end_with_parent()
        async with anyio.create_task_group() as background:
            for job, pause in JOBS.items():
                background.start_soon(jobs.repeat, team, job, pause)
            background.start_soon(workers.work, team)
            yield {"team": team}
            background.cancel_scope.cancel()


def _stop_on(number: signal.Signals, team: Team) -> None:
    """Uvicorn ends the lifespan only after the last request, and so never while one waits."""
    loop, earlier = asyncio.get_running_loop(), signal.getsignal(number)

    def handle(received: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(team.stop)
        if callable(earlier):
            earlier(received, frame)

    signal.signal(number, handle)


def _end_with_parent() -> None:
    """A worker whose parent was killed would keep the port, with nobody left to stop it."""
    if parent := multiprocessing.parent_process():
        loop, gone = asyncio.get_running_loop(), parent.sentinel

        def stop() -> None:
            loop.remove_reader(gone)
            signal.raise_signal(signal.SIGTERM)

        loop.add_reader(gone, stop)
