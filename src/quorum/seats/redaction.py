"""Keeps a seat's own credentials out of what is shown and stored."""

import base64
import os
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, unquote, urlsplit

from quorum.core.masking import MASK, mask_text
from quorum.core.masking.addresses import keys_in_path, public_address
from quorum.core.settings import Settings
from quorum.seats.model import Seat

_VENDOR_KEYS = ("OPENROUTER_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
_SECRET_NAME = re.compile("key|token|secret|pass|auth|cred|sig|cookie", re.IGNORECASE)
# Local servers take placeholders such as "ollama", and hiding those would garble plain words.
_SHORTEST_KEY = 8
_SHORTEST_WORD = 4


def scrub(seat: Seat, text: str) -> str:
    """Return an error or a log without the seat's keys, or any value of its query or headers."""
    others = [value for _, value in _named_values(seat)]
    return _without([*_keys(seat), *others, *_login(seat)], text)


def scrub_keys(seat: Seat, text: str) -> str:
    """Return a model's words without keys. A header's value may be a word that a finding needs."""
    return _without(_keys(seat), text)


def without_credentials(seat: Seat) -> Seat:
    """Return the seat as it may be stored."""
    address = seat.base_url and public_address(seat.base_url)
    if address == seat.base_url and not seat.headers:
        return seat
    return seat.model_copy(update={"base_url": address, "headers": {}, "withheld": True})


def with_credentials(seat: Seat, settings: Settings) -> Seat:
    """Complete a stored seat from the settings, unless they now name another server."""
    entry = settings.seats.get(seat.name)
    if not (seat.withheld and entry):
        return seat
    if (entry.base_url and public_address(entry.base_url)) != seat.base_url:
        return seat
    restored = {"base_url": entry.base_url, "headers": entry.headers, "withheld": False}
    return seat.model_copy(update=restored)


def _without(values: Iterable[str], text: str) -> str:
    for value in sorted(set(values), key=lambda value: (-len(value), value)):
        if len(value) >= _SHORTEST_KEY:
            text = text.replace(value, MASK)
        elif len(value) >= _SHORTEST_WORD:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MASK, text)
    return mask_text(text)[0]


def _keys(seat: Seat) -> list[str]:
    names = [*_VENDOR_KEYS, seat.api_key_env, *filter(_SECRET_NAME.search, seat.env)]
    values = [os.environ.get(name, "").strip() for name in names if name]
    values += [*_login(seat), urlsplit(seat.base_url or "").query]
    values += keys_in_path(seat.base_url or "")
    for name, value in _named_values(seat):
        if _SECRET_NAME.search(name):
            # A server may repeat the token of `Bearer TOKEN` alone.
            values += [value, value.rpartition(" ")[2]]
    return [value for value in values if len(value) >= _SHORTEST_KEY]


def _login(seat: Seat) -> list[str]:
    """Return the secret of the address's login, as it is typed, meant and sent."""
    url = urlsplit(seat.base_url or "")
    if not (typed := url.password or url.username):
        return []
    pair = unquote(f"{url.username}:{url.password or ''}")
    return [typed, unquote(typed), base64.b64encode(pair.encode()).decode()]


def _named_values(seat: Seat) -> list[tuple[str, str]]:
    query = urlsplit(seat.base_url or "").query
    typed = [part.partition("=")[::2] for part in query.split("&")]
    return [*seat.headers.items(), *parse_qsl(query), *typed]
