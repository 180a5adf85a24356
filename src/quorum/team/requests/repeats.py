"""Makes every form safe to send twice: the second sending gets the reply to the first.

A page gives each form a random field, `once`. The reply may hold a new key or cookie, so it is
stored encrypted with the request itself, which the database does not hold.
"""

import json
import time
from base64 import urlsafe_b64encode
from dataclasses import dataclass, replace
from hashlib import sha256
from urllib.parse import parse_qs

import anyio
from cryptography.fernet import Fernet
from fastapi import Request
from sqlalchemy import select
from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quorum.core.system.threads import run_quick
from quorum.team.context import Team
from quorum.team.database.base import put, upsert
from quorum.team.database.tables import form_replies
from quorum.team.requests.auth import cookie, cookie_name, has_key

_KEPT_SECONDS = 600
# A form whose process died without replying can be carried out again after this long.
_LEASE_SECONDS = 45
_LOOK_SECONDS = 0.05
_FORM = "application/x-www-form-urlencoded"


@dataclass(frozen=True)
class _Sending:
    """One filled-in form, as one sign-in sends it to one address."""

    team: Team
    session: str | None
    address: tuple[str, bytes]
    body: bytes

    def claim(self) -> bool:
        """Tell whether this request is the one that carries the form out."""
        with self.team.database.writing(self._digest) as db:
            ours = form_replies.delete().filter_by(digest=self._digest)
            db.execute(ours.where(form_replies.c.expires_at < time.time()))
            row = {"digest": self._digest, "expires_at": time.time() + _LEASE_SECONDS}
            first = upsert(db, form_replies).values(row).on_conflict_do_nothing()
            return bool(db.scalar(first.returning(form_replies.c.digest)))

    def release(self) -> None:
        with self.team.database.writing(self._digest) as db:
            db.execute(form_replies.delete().filter_by(digest=self._digest))

    def keep(self, reply: list[Message]) -> None:
        text = json.dumps(reply, default=lambda data: data.decode("latin-1"))
        row = {"digest": self._digest, "reply": self._cipher.encrypt(text.encode())}
        with self.team.database.writing(self._digest) as db:
            put(db, form_replies, row | {"expires_at": time.time() + _KEPT_SECONDS})

    def reply(self) -> list[Message] | None:
        with self.team.database.reading() as db:
            kept = db.scalar(select(form_replies.c.reply).filter_by(digest=self._digest))
        if not kept:
            return None
        start, *parts = json.loads(self._cipher.decrypt(kept))
        headers = [[text.encode("latin-1") for text in header] for header in start["headers"]]
        parts = [part | {"body": part["body"].encode("latin-1")} for part in parts]
        return [start | {"headers": headers}, *parts]

    @property
    def _secret(self) -> bytes:
        return sha256(repr((self.session, self.address, self.body)).encode()).digest()

    @property
    def _digest(self) -> str:
        return sha256(self._secret).hexdigest()

    @property
    def _cipher(self) -> Fernet:
        return Fernet(urlsafe_b64encode(self._secret))


@dataclass(frozen=True)
class RepeatedForms:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive) if scope["type"] == "http" else None
        if not (request and _is_form(request)):
            return await self.app(scope, receive, send)
        team, body = request.state.team, await request.body()
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        if "once" not in parse_qs(body.decode("latin-1")):
            return await self.app(scope, receive_again, send)
        address = scope["path"], scope["query_string"]
        sending = _Sending(team, cookie(team, request, "session"), address, body)
        while not await run_quick(sending.claim):
            if reply := await run_quick(sending.reply):
                for message in reply:
                    await send(message)
                return None
            await anyio.sleep(_LOOK_SECONDS)
        return await self._carry_out(sending, scope, receive_again, send)

    async def _carry_out(
        self, sending: _Sending, scope: Scope, receive: Receive, send: Send
    ) -> None:
        reply: list[Message] = []
        is_kept = False

        async def keep_and_send(message: Message) -> None:
            nonlocal is_kept
            reply.append(message)
            if message["type"] == "http.response.start" or message.get("more_body"):
                return
            # A refusal changed nothing, and its cause may be gone when the form comes again.
            if is_kept := reply[0]["status"] < 400:
                # The second click may come after the browser has taken a new cookie.
                for session in {sending.session, _session_after(sending, reply[0])}:
                    await run_quick(replace(sending, session=session).keep, reply)
            for each in reply:
                await send(each)

        try:
            await self.app(scope, receive, keep_and_send)
        finally:
            if not is_kept:
                await run_quick(sending.release)


def _is_form(request: Request) -> bool:
    is_posted = request.method == "POST" and not has_key(request)
    return is_posted and request.headers.get("content-type", "").startswith(_FORM)


def _session_after(sending: _Sending, start: Message) -> str | None:
    given = Headers(raw=start["headers"]).getlist("set-cookie")
    cookies = cookie_parser("; ".join(given))
    return cookies.get(cookie_name(sending.team, "session"), sending.session)
