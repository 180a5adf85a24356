"""Knows an `api` seat's server: its address, its headers, and whether it accepts the key."""

import json
import os
import re
from typing import Any
from urllib.parse import SplitResult, urlsplit, urlunsplit

import anyio

from quorum.core.errors import SeatError
from quorum.core.network import http
from quorum.seats.cli.probe import PATIENCE_SECONDS, AccessCheck
from quorum.seats.model import Seat
from quorum.seats.redaction import scrub, scrub_keys

OPENROUTER_URL = "https://openrouter.ai/api/v1"
OPENROUTER_KEY = "OPENROUTER_API_KEY"
_RESOURCE = re.compile(r"/(?:chat/completions|responses)\Z")
_OPENAI_REASONING_MODEL = re.compile(r"o\d|gpt-(?:[5-9]|\d\d)(?!.*-chat)")
_CLOUD_TAG = re.compile(r":(?:[\w.-]+-)?cloud\Z", re.IGNORECASE)
_LARGEST_REPLY = 16 << 20


def url_of(seat: Seat, resource: str) -> str:
    """Return the address of a resource. Users also paste a resource's address as `base_url`."""
    url = _base(seat)
    path = _RESOURCE.sub("", url.path.rstrip("/")) + resource
    return urlunsplit(url._replace(path=path, fragment=""))


def server_name(seat: Seat) -> str:
    """Return only the host and port, because the rest of an address may hold a key."""
    return _base(seat).netloc.rpartition("@")[2]


def is_openrouter(seat: Seat) -> bool:
    url = _base(seat)
    return url.scheme == "https" and f".{url.hostname}".endswith(".openrouter.ai")


def is_openai(seat: Seat) -> bool:
    return f".{_base(seat).hostname}".endswith(".api.openai.com")


def is_local(seat: Seat) -> bool:
    return http.is_loopback(url_of(seat, "")) and not is_ollama_cloud(seat)


def is_ollama_cloud(seat: Seat) -> bool:
    """Ollama passes a model with such a tag on to its own servers."""
    return bool(_CLOUD_TAG.search(seat.model or ""))


def starts_with_responses(seat: Seat) -> bool:
    """Say whether the Responses API is known to be the way, before the server has said so."""
    reasons = is_openai(seat) and bool(_OPENAI_REASONING_MODEL.match(seat.model or ""))
    return reasons or _base(seat).path.rstrip("/").endswith("/responses")


def _base(seat: Seat) -> SplitResult:
    return urlsplit(seat.base_url or OPENROUTER_URL)


def key_variable(seat: Seat) -> str | None:
    return seat.api_key_env or (OPENROUTER_KEY if is_openrouter(seat) else None)


def login_remedy(seat: Seat) -> str:
    variable = key_variable(seat)
    if variable is None:
        return "Set the seat's `api_key_env` in models.toml to the variable that holds the key"
    remedy = f"Set {variable} to a valid key where Code Quorum starts"
    if seat.base_url and not (seat.api_key_header or is_openrouter(seat)):
        remedy += ", and set `api_key_header` if the server wants it in another header"
    return remedy


def headers(seat: Seat) -> dict[str, str]:
    """Return the seat's own headers and its key. The names are in lower case, so none repeats."""
    own = {name.lower(): value for name, value in seat.headers.items()}
    variable = key_variable(seat)
    if variable is None:
        return own
    key = os.environ.get(variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        problem = "holds characters that no key has" if key else "is not set"
        raise SeatError(f"{variable} {problem}", remedy=login_remedy(seat), code="auth")
    name = (seat.api_key_header or "authorization").lower()
    return own | {name: f"Bearer {key}" if name == "authorization" else key}


def unreachable(seat: Seat, problem: str) -> SeatError:
    remedy = "Check the network and any proxy"
    if "certificate" in problem.lower():
        remedy = "Add your company's CA to the system's store, or name its file in SSL_CERT_FILE"
    elif http.is_loopback(url_of(seat, "")):
        remedy = "Start that server, or correct the seat's `base_url` in models.toml"
    elif seat.base_url:
        remedy = "Check the seat's `base_url` in models.toml, the network and any proxy"
    cause = scrub(seat, f"It got no reply from {server_name(seat)}: {problem}")
    return SeatError(cause, remedy=remedy, code="network")


async def prove_access(seat: Seat) -> AccessCheck:
    """Check the address and the key with a request that costs nothing."""
    variable, server = key_variable(seat), server_name(seat)
    # OpenRouter gives its list of models to anyone, so that would prove nothing.
    if is_openrouter(seat) or variable == OPENROUTER_KEY:
        reply = await _get(seat, "/key")
        if reply.status != 404 or is_openrouter(seat):
            _require_credit(variable, _data(seat, reply, dict))
            unproved = "that the account has credit, or that the model is offered"
            return AccessCheck(f"{server} accepts the key in {variable}", unproved)
    listed = _data(seat, await _get(seat, "/models"), list)
    models = [scrub_keys(seat, str(each["id"])) for each in listed if _has_id(each)]
    unproved = "that the model can use tools, or how large its context is"
    if variable:
        unproved = "that the key is valid, since some servers list their models to anyone"
    return AccessCheck(f"{server} lists its models", unproved, models)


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
    url = url_of(seat, resource)
    try:
        with anyio.fail_after(PATIENCE_SECONDS):
            async with http.connect() as client:
                return await client.send("GET", url, limit=_LARGEST_REPLY, headers=headers(seat))
    except http.Unreachable as error:
        problem = str(error)
    except TimeoutError:
        problem = f"nothing came within {PATIENCE_SECONDS} s"
    except http.TooLarge:
        problem = "the reply is too large"
    raise unreachable(seat, problem)


def _data(seat: Seat, reply: http.Response, kind: type) -> Any:
    """Return the reply's `data`, which must be of that kind."""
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
