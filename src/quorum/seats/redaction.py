"""Keeps a seat's own credentials out of what is shown and stored."""

import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from quorum.core.masking import MASK, mask_text
from quorum.seats.model import Seat

_VENDOR_KEYS = ("OPENROUTER_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
_SECRET_NAME = re.compile("key|token|secret|pass|auth|cred|sig", re.IGNORECASE)
# Local servers take placeholders such as "ollama", and hiding those would garble plain words.
_SHORTEST_KEY = 8


def scrub(seat: Seat, text: str) -> str:
    """The text without the seat's keys, whatever their format, and without well-known tokens."""
    for key in _keys(seat):
        text = text.replace(key, MASK)
    return mask_text(text)[0]


def _keys(seat: Seat) -> list[str]:
    names = [*_VENDOR_KEYS, seat.api_key_env, *filter(_SECRET_NAME.search, seat.env)]
    values = [os.environ.get(name, "").strip() for name in names if name]
    if seat.base_url:
        url = urlsplit(seat.base_url)
        login = url.password or url.username or ""
        values += [login, unquote(login), url.query]
        values += [value for name, value in parse_qsl(url.query) if _SECRET_NAME.search(name)]
    return sorted((value for value in values if len(value) >= _SHORTEST_KEY), key=len, reverse=True)
