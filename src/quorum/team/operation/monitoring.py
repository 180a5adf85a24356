"""Tells a load balancer whether this process works, and Prometheus what it has done."""

import os
import time
from dataclasses import dataclass
from http import HTTPMethod
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import REGISTRY, CollectorRegistry, generate_latest, multiprocess
from pydantic import BaseModel
from sqlalchemy import select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import quorum
from quorum.core.network.http import is_loopback
from quorum.team.accounts.tokens import digest_of
from quorum.team.errors import NotSignedIn
from quorum.team.operation.metrics import REQUEST_SECONDS, REQUESTS
from quorum.team.requests.auth import TheTeam
from quorum.team.settings import PREFIX

router = APIRouter(tags=["Monitoring"])


class Health(BaseModel):
    status: str
    version: str


@router.get("/health")
def health(team: TheTeam) -> Health:
    """Answer 200 if this process can read its database, and 503 if not."""
    with team.database.reading() as db:
        db.execute(select(1))
    return Health(status="ok", version=quorum.__version__)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(team: TheTeam, request: Request) -> str:
    """Give Prometheus its figures. A server with a public address needs the operator's token."""
    token, sent = team.settings.metrics_token, request.headers.get("authorization", "")
    is_right = token and digest_of(sent) == digest_of(f"Bearer {token.get_secret_value()}")
    if not (is_right if token else is_loopback(team.url)):
        remedy = f"Send the value of {PREFIX}METRICS_TOKEN as `Authorization: Bearer TOKEN`"
        raise NotSignedIn("The metrics are for the server's operator", remedy=remedy)
    registry = REGISTRY
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        _forget_dead_workers(Path(folder))
        multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
    return generate_latest(registry).decode()


def _forget_dead_workers(folder: Path) -> None:
    for file in folder.glob("gauge_live*.db"):
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            file.unlink(missing_ok=True)


@dataclass(frozen=True)
class RequestMetrics:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The route's pattern is used, since a path can hold a token and has no bound.
                route = getattr(scope.get("route"), "path", "other")
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                REQUESTS.labels(method, route, message["status"]).inc()
                REQUEST_SECONDS.labels(route).observe(time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, send_and_count)
