"""Removes secrets from whatever leaves the machine. No line break is ever added or removed.

Every byte of a snapshot passes through here. One pass of RE2 looks for all the finders' hints, and
a finder runs only on a text that holds its hint.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from quorum.core.masking import (
    arguments,
    assignments,
    logins,
    manifests,
    names,
    private_keys,
    tokens,
)
from quorum.core.masking.files import has_secret_name_hint, is_secret_path
from quorum.core.masking.matcher import hints_in
from quorum.core.masking.regions import FENCE_HINT, Regions, is_settings_file
from quorum.core.masking.settings import INLINE_HINT, setting_values
from quorum.core.masking.values import MASK, Span
from quorum.core.text import inert, one_line
from quorum.core.text.decoding import decode

__all__ = [
    "MASK",
    "Kind",
    "Secret",
    "has_secret_name_hint",
    "is_secret_path",
    "mask",
    "mask_text",
    "safe_line",
    "safe_text",
]

Kind = Literal["token", "key", "file", "guess"]

_FINDERS = logins.FINDERS | assignments.FINDERS | arguments.FINDERS | manifests.FINDERS
_HINTS = (*_FINDERS, private_keys.HINT, tokens.HINT, names.HINT, INLINE_HINT, FENCE_HINT)


@dataclass(frozen=True, slots=True)
class Secret:
    kind: Kind
    """A token of a known format, a private key, a whole secret file, or anything less certain."""
    line: int
    value: bytes = field(repr=False)


def mask(data: bytes, path: str = "") -> tuple[bytes, list[Secret]]:
    """Return a file without its secrets, in its own encoding. Its path says if it is settings."""
    data, secrets = _scan_ascii(data, path)
    # A secret is ASCII, so only UTF-16 and UTF-32 spell it differently, and both do so with NULs.
    if b"\0" in data and (read := decode(data)).is_wide:
        text, wide = _scan_text(read.text, path)
        if wide:
            return read.encode(text), secrets + wide
    return data, secrets


def mask_text(text: str, path: str = "") -> tuple[str, int]:
    text, secrets = _scan_text(text, path)
    return text, len(secrets)


def safe_text(text: str) -> str:
    """Return other people's text with no secret or control character, fit to store or show."""
    return inert(mask_text(text)[0])


def safe_line(text: str, limit: int | None = None) -> str:
    """Return `safe_text` on one line. It masks first, since a clipped token would be missed."""
    return one_line(mask_text(text)[0], limit)


def _scan_text(text: str, path: str) -> tuple[str, list[Secret]]:
    data, secrets = _scan_ascii(text.encode("utf-8", "surrogatepass"), path)
    return data.decode("utf-8", "surrogatepass") if secrets else text, secrets


def _scan_ascii(data: bytes, path: str) -> tuple[bytes, list[Secret]]:
    secrets: list[Secret] = []
    hints = hints_in(data, _HINTS)
    # Most code holds a word such as "key", which alone means something only in settings.
    if not hints or (hints == [names.HINT] and not is_settings_file(path)):
        return data, secrets
    # Keys go first: a token's prefix can turn up by chance in the middle of one.
    if private_keys.HINT in hints:
        keys = [*private_keys.private_keys(data), *private_keys.wrapped_keys(data)]
        secrets += _secrets(data, [("key", key) for key in keys])
        data = _replace(data, _merged([span for key in keys for span in key]))
    known = sorted(tokens.known_tokens(data)) if tokens.HINT in hints else []
    if not (spans := [*known, *_guesses(data, path, hints)]):
        return data, secrets
    found: list[tuple[Kind, list[Span]]] = []
    for start, end in (spans := _merged(spans)):
        inside = known[bisect_left(known, (start, 0)) : bisect_left(known, (end, 0))]
        found += [("token", [span]) for span in _merged(inside)] or [("guess", [(start, end)])]
    return _replace(data, spans), secrets + _secrets(data, found)


def _guesses(data: bytes, path: str, hints: list[bytes]) -> Iterator[Span]:
    for hint in hints:
        if find := _FINDERS.get(hint):
            yield from find(data)
    if names.HINT in hints or logins.ADDRESS_HINT in hints:
        settings = Regions(data, path, has_fences=FENCE_HINT in hints)
        if INLINE_HINT in hints or settings:
            yield from setting_values(data, settings)
        if logins.ADDRESS_HINT in hints:
            yield from logins.connection_passwords(data, settings)


def _secrets(data: bytes, found: list[tuple[Kind, list[Span]]]) -> list[Secret]:
    secrets, line, position = [], 1, 0
    for kind, spans in sorted(found, key=lambda each: each[1]):
        line += data.count(b"\n", position, spans[0][0])
        position = spans[0][0]
        secrets.append(Secret(kind, line, b"".join(data[start:end] for start, end in spans)))
    return secrets


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _replace(data: bytes, spans: list[Span]) -> bytes:
    edges = [0, *(edge for span in spans for edge in span), len(data)]
    kept = zip(edges[::2], edges[1::2], strict=True)
    return MASK.encode().join(data[start:end] for start, end in kept)
