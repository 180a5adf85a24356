"""Splits a server's address into what may be stored and what may be a credential."""

from urllib.parse import urlsplit

from quorum.core.masking.tokens import known_tokens
from quorum.core.masking.values import MASK, looks_random

_SHORTEST_KEY = 16


def public_address(url: str) -> str:
    """Return the address without its login, query and fragment, and without a key in its path."""
    parts, keys = urlsplit(url), keys_in_path(url)
    if not ("@" in parts.netloc or parts.query or parts.fragment or keys):
        return url
    path = "/".join(MASK if step in keys else step for step in parts.path.split("/"))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


def keys_in_path(url: str) -> list[str]:
    steps = (step for step in urlsplit(url).path.split("/") if len(step) >= _SHORTEST_KEY)
    return [
        step for step in steps if looks_random(step.encode()) or any(known_tokens(step.encode()))
    ]
