"""Where an `api` seat's requests go, and with which key."""

import json
import os
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import anyio

from quorum.core import http
from quorum.core.errors import SeatError
from quorum.core.http import is_loopback
from quorum.seats.cli.probe import PATIENCE_SECONDS, Proof
from quorum.seats.model import Seat
from quorum.seats.redaction import scrub

OPENROUTER_URL = "https://openrouter.ai/api/v1"
OPENROUTER_KEY = "OPENROUTER_API_KEY"
_COMPLETIONS = "/chat/completions"
_LARGEST_REPLY = 16 << 20


def completions_url(seat: Seat) -> str:
    return url_of(seat, _COMPLETIONS)


def url_of(seat: Seat, resource: str) -> str:
    url = urlsplit(seat.base_url or OPENROUTER_URL)
    path = url.path.rstrip("/").removesuffix(_COMPLETIONS) + resource
    return urlunsplit(url._replace(path=path, fragment=""))


def server_name(seat: Seat) -> str:
    """Host and port only: the rest of an address may hold a key."""
    return urlsplit(completions_url(seat)).netloc.rpartition("@")[2]


def is_openrouter(seat: Seat) -> bool:
    url = urlsplit(completions_url(seat))
    return url.scheme == "https" and f".{url.hostname}".endswith(".openrouter.ai")


def is_local(seat: Seat) -> bool:
    return is_loopback(completions_url(seat))


def key_variable(seat: Seat) -> str | None:
    return seat.api_key_env or (OPENROUTER_KEY if is_openrouter(seat) else None)


def login_remedy(seat: Seat) -> str:
    if variable := key_variable(seat):
        return f"Set {variable} to a valid key where Code Quorum starts"
    return "Set the seat's `api_key_env` in models.toml to the variable that holds the server's key"


def authorization(seat: Seat) -> dict[str, str]:
    variable = key_variable(seat)
    if variable is None:
        return {}
    key = os.environ.get(variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        problem = "holds characters that no key has" if key else "is not set"
        raise SeatError(f"{variable} {problem}", remedy=login_remedy(seat), code="auth")
    return {"Authorization": f"Bearer {key}"}


async def prove_access(seat: Seat) -> Proof:
    variable, server = key_variable(seat), server_name(seat)
    # OpenRouter gives its list of models to anyone, so that would prove nothing.
    if is_openrouter(seat) or variable == OPENROUTER_KEY:
        reply = await _get(seat, "/key")
        if reply.status != 404 or is_openrouter(seat):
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
    url, headers = url_of(seat, resource), authorization(seat)
    try:
        with anyio.fail_after(PATIENCE_SECONDS):
            async with http.connect(direct=is_local(seat)) as client:
                return await client.send("GET", url, limit=_LARGEST_REPLY, headers=headers)
    except http.Unreachable as error:
        problem = scrub(seat, str(error))
    except TimeoutError:
        problem = f"nothing came within {PATIENCE_SECONDS} s"
    except http.TooLarge:
        problem = "the reply is too large"
    remedy = "Start that server, or correct the seat's `base_url` in models.toml"
    raise SeatError(
        f"It got no reply from {server_name(seat)}: {problem}",
        remedy=remedy if seat.base_url else "Check the network and any proxy",
        code="network",
    )


def _data(seat: Seat, reply: http.Response, kind: type) -> Any:
    server = server_name(seat)
    if reply.status in (401, 403):
        cause = f"{server} wants a valid key (HTTP {reply.status})"
        raise SeatError(cause, remedy=login_remedy(seat), code="auth")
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
