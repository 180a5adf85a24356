"""Applies to every request what no route may forget: floods, origin, size and headers."""

from dataclasses import dataclass

import anyio
from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick
from quorum.team.context import Team
from quorum.team.errors import OverLimit
from quorum.team.requests.auth import claimed_proof, require_same_origin
from quorum.team.requests.refusals import refuse

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # With `no-referrer`, our own forms would send `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# A flood that is refused at once only comes again sooner.
_FLOOD_PAUSE_SECONDS = 0.25
_HTTPS_HEADERS = {"Strict-Transport-Security": "max-age=31536000"}


@dataclass(frozen=True)
class RequestGuard:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        team: Team = request.state.team
        limit, received, has_started = team.settings.max_body_bytes, 0, False
        too_large = f"The request's body is over {limit:,} bytes"

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                # FastAPI would turn any other exception into a 400.
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal has_started
            if message["type"] == "http.response.start":
                has_started, headers = True, MutableHeaders(scope=message)
                is_https = team.url.startswith("https:")
                for name, value in (_HEADERS | (_HTTPS_HEADERS if is_https else {})).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            address, most = scope.get("client") or [""], team.settings.stranger_requests_per_minute
            team.strangers.count(address[0], claimed_proof(team, request), scope["path"], most)
        except OverLimit as flood:
            await anyio.sleep(_FLOOD_PAUSE_SECONDS)
            return await refuse(request, flood, plainly=True)(scope, receive, send_with_headers)
        try:
            if int(request.headers.get("content-length", 0)) > limit:
                raise UsageError(too_large, remedy="Send less", code="too_large")
            if request.method not in ("GET", "HEAD", "OPTIONS"):
                require_same_origin(team, request)
            await self.app(scope, receive_within_limit, send_with_headers)
        except ClientDisconnect:
            # A browser drops its first request at the second click, and nobody awaits a reply.
            return None
        except Exception as error:
            if has_started:
                raise
            refusal = await run_quick(refuse, request, error)
            await refusal(scope, receive, send_with_headers)
