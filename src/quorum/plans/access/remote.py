"""Reaches a board on a team's server. It never answers for a server that it cannot reach."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, is_dataclass, replace
from functools import partial
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import anyio
from pydantic import BaseModel, TypeAdapter, ValidationError

from quorum.core.errors import QuorumError, UsageError
from quorum.core.masking import safe_line, safe_text
from quorum.core.network import http
from quorum.plans.access import calls
from quorum.plans.board import Board
from quorum.plans.records import Actor
from quorum.plans.service import status

P = ParamSpec("P")
T = TypeVar("T")

_LARGEST_REPLY = 64 * 2**20
_SECONDS = 15
# The server may ask its model, first for a stance and then as the judge.
_SECONDS_WITH_A_MODEL = 150
# These bridge a server's restart.
_PAUSES = (0.5, 1.5)
_AWAY = (502, 503, 504)


class KeyOwner(BaseModel):
    """Says whose key it is."""

    email: str
    org: str
    organisation: str
    role: str


class _Refusal(BaseModel):
    code: str
    cause: str
    remedy: str


@dataclass(frozen=True)
class TeamApi:
    url: str
    key: str = field(repr=False)

    async def account(self) -> KeyOwner:
        return await self.ask("GET", "/api/me", TypeAdapter(KeyOwner))

    async def ask(
        self,
        method: str,
        path: str,
        shape: TypeAdapter[T],
        body: object = None,
        *,
        seconds: float = _SECONDS,
        may_repeat: bool = True,
    ) -> T:
        try:
            with anyio.fail_after(seconds):
                reply = await self._send(method, path, body, _PAUSES if may_repeat else ())
        except TimeoutError:
            raise self._unreachable(f"no answer came in {http.in_words(seconds)}") from None
        except http.TooLarge:
            raise self._unreachable("its answer is too large") from None
        except http.Unreachable as error:
            raise self._unreachable(safe_line(str(error), 200)) from None
        try:
            if reply.status == 200:
                return shape.validate_json(reply.body)
            refusal = TypeAdapter(dict[str, _Refusal]).validate_json(reply.body)["error"]
        except (ValidationError, KeyError):
            raise self._unreachable(f"HTTP {reply.status} came from something else") from None
        remedy = safe_line(refusal.remedy, 5000)
        if reply.status == 401:
            remedy = f"Make a key at {self.url}/settings, and run `quorum team join {self.url}`"
        raise UsageError(safe_line(refusal.cause, 5000), remedy=remedy, code=refusal.code)

    async def _send(
        self, method: str, path: str, body: object, pauses: tuple[float, ...]
    ) -> http.Response:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        async with http.connect() as client:
            send = partial(client.send, limit=_LARGEST_REPLY, headers=headers, content=content)
            for pause in pauses:
                try:
                    if (reply := await send(method, self.url + path)).status not in _AWAY:
                        return reply
                except http.Unreachable:
                    pass
                await anyio.sleep(pause)
            return await send(method, self.url + path)

    def _unreachable(self, why: str) -> QuorumError:
        return QuorumError(
            f"The team's server at {self.url} cannot be reached ({why})",
            remedy="Check the address and the network, and try again. To work without the team's "
            "board, a person can run `quorum team leave`",
            code="team_unreachable",
        )


@dataclass(frozen=True)
class RemoteClient:
    """The `BoardClient` of a repository that has joined a team."""

    api: TeamApi
    org: str
    repository: str
    agent: str | None = None

    def as_agent(self, name: str | None) -> Self:
        return replace(self, agent=name)

    def call(
        self, use_case: Callable[Concatenate[Board, Actor, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        result: T = anyio.run(self._carry, use_case, args, kwargs, _SECONDS)
        return result

    async def run(
        self,
        use_case: Callable[Concatenate[Board, Actor, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        result: T = await self._carry(use_case, args, kwargs, _SECONDS_WITH_A_MODEL)
        return result

    def page_url(self, clash_id: str | None = None) -> str:
        return calls.page_url(self.api.url, self.org, self.repository, clash_id)

    async def _carry(
        self, use_case: calls.UseCase, args: tuple[Any, ...], kwargs: dict[str, Any], seconds: float
    ) -> Any:
        if use_case not in calls.NAMES:
            raise UsageError(
                "On a team's board, only a person who is signed in can do that",
                remedy=f"Open {self.page_url()}",
                code="not_allowed",
            )
        names = list(inspect.signature(use_case).parameters)[2:]
        arguments = dict(zip(names, args, strict=False)) | kwargs
        body = {"repository": self.repository, "agent": self.agent, "arguments": arguments}
        return await self.api.ask(
            "POST",
            f"/api/calls/{calls.NAMES[use_case]}",
            calls.result_of(use_case),
            _masked(body),
            seconds=seconds,
            # Every other call has the same effect twice as once.
            may_repeat=use_case is not status.report_usage,
        )


def _masked(value: object) -> object:
    """Return the value as JSON. The server masks too, but a secret must not travel there."""
    if isinstance(value, str):
        return safe_text(value)
    if isinstance(value, BaseModel) or is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {name: _masked(each) for name, each in value.items()}
    return [_masked(each) for each in value] if isinstance(value, list | tuple) else value
