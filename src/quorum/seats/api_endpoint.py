"""Where an `api` seat's requests go, and with which key."""

import os
from urllib.parse import urlsplit, urlunsplit

from quorum.core.errors import SeatError
from quorum.core.http import is_loopback
from quorum.seats.model import Seat

OPENROUTER_URL = "https://openrouter.ai/api/v1"
OPENROUTER_KEY = "OPENROUTER_API_KEY"
_COMPLETIONS = "/chat/completions"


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
    return seat.adapter == "api" and is_loopback(completions_url(seat))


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
