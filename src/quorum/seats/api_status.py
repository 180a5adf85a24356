"""Asks a chat-completions server about its key and its models, which costs nothing."""

import json
from typing import Any

import anyio

from quorum.core import http
from quorum.core.errors import SeatError
from quorum.seats import api_endpoint
from quorum.seats.keys import scrub
from quorum.seats.model import Seat
from quorum.seats.probe import PATIENCE_SECONDS, Proof

_LARGEST_REPLY = 16 << 20


async def prove_access(seat: Seat) -> Proof:
    variable, server = api_endpoint.key_variable(seat), api_endpoint.server_name(seat)
    # OpenRouter gives its list of models to anyone, so that would prove nothing.
    if api_endpoint.is_openrouter(seat) or variable == api_endpoint.OPENROUTER_KEY:
        reply = await _get(seat, "/key")
        if reply.status != 404 or api_endpoint.is_openrouter(seat):
            _require_credit(variable, _data(seat, reply, dict))
            unproved = "that the account has credit, or that the model is offered"
            return Proof(f"{server} accepts the key in {variable}", unproved)
    listed = _data(seat, await _get(seat, "/models"), list)
    models = [scrub(seat, str(each["id"])) for each in listed if _has_id(each)]
    unproved = "that the model can use tools, or how large its context is"
    if variable:
        unproved = "that the key is valid, since some servers list their models to anyone"
    return Proof(f"{server} lists its models", unproved, models)


def _has_id(model: object) -> bool:
    return isinstance(model, dict) and "id" in model


def _require_credit(variable: str | None, key: dict[str, Any]) -> None:
    # Nothing else of the reply is shown: its `label` holds part of the key.
    left = key.get("limit_remaining")
    if isinstance(left, int | float) and left <= 0:
        raise SeatError(
            f"The key in {variable} has reached its spending limit",
            remedy="Raise it at https://openrouter.ai/settings/keys",
            code="quota",
        )


async def _get(seat: Seat, resource: str) -> http.Response:
    url, headers = api_endpoint.url_of(seat, resource), api_endpoint.authorization(seat)
    try:
        with anyio.fail_after(PATIENCE_SECONDS):
            async with http.connect(direct=api_endpoint.is_local(seat)) as client:
                return await client.send("GET", url, limit=_LARGEST_REPLY, headers=headers)
    except http.Unreachable as error:
        problem = scrub(seat, str(error))
    except TimeoutError:
        problem = f"nothing came within {PATIENCE_SECONDS} s"
    except http.TooLarge:
        problem = "the reply is too large"
    remedy = "Start that server, or correct the seat's `base_url` in models.toml"
    raise SeatError(
        f"It got no reply from {api_endpoint.server_name(seat)}: {problem}",
        remedy=remedy if seat.base_url else "Check the network and any proxy",
        code="network",
    )


def _data(seat: Seat, reply: http.Response, kind: type) -> Any:
    server = api_endpoint.server_name(seat)
    if reply.status in (401, 403):
        cause = f"{server} wants a valid key (HTTP {reply.status})"
        raise SeatError(cause, remedy=api_endpoint.login_remedy(seat), code="auth")
    try:
        data = json.loads(reply.body)["data"]
    except (ValueError, LookupError, TypeError, RecursionError):
        data = False
    # Ollama says null when it has no model yet.
    if reply.status == 200 and (isinstance(data, kind) or (data is None and kind is list)):
        return data or kind()
    passing = reply.status == 429 or reply.status >= 500 or not seat.base_url
    raise SeatError(
        f"{server} did not answer as a chat-completions server does (HTTP {reply.status})",
        remedy="Try again later" if passing else "Check `base_url`, which usually ends in /v1",
        code="provider",
    )
