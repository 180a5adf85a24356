"""Removes secrets from whatever leaves the machine. No line break is ever added or removed.

Every byte of a snapshot passes through here. A search is quick only if it starts with fixed
letters, so each pattern leads with some, and checks what stands before them afterwards.
"""

from quorum.core.masking.arguments import secret_arguments
from quorum.core.masking.assignments import assigned_secrets
from quorum.core.masking.files import is_secret_path
from quorum.core.masking.logins import logins
from quorum.core.masking.manifests import kubernetes_secrets
from quorum.core.masking.private_keys import private_keys, wrapped_keys
from quorum.core.masking.tokens import known_tokens
from quorum.core.masking.values import MASK, Span
from quorum.core.text import inert, one_line
from quorum.core.text.decoding import decode

__all__ = ["MASK", "is_secret_path", "mask", "mask_text", "safe_line", "safe_text"]

_FINDERS = (known_tokens, logins, assigned_secrets, secret_arguments, kubernetes_secrets)


def mask(data: bytes) -> tuple[bytes, int]:
    """Return the data without its secrets, in its own encoding, and the number of secrets."""
    data, count = _mask_ascii(data)
    # A secret is ASCII, so only UTF-16 and UTF-32 spell it differently, and both do so with NULs.
    if b"\0" in data and (read := decode(data)).is_wide:
        text, wide_count = mask_text(read.text)
        if wide_count:
            return read.encode(text), count + wide_count
    return data, count


def mask_text(text: str) -> tuple[str, int]:
    data, count = _mask_ascii(text.encode("utf-8", "surrogatepass"))
    return data.decode("utf-8", "surrogatepass") if count else text, count


def safe_text(text: str) -> str:
    """Return other people's text with no secret or control character, fit to store or show."""
    return inert(mask_text(text)[0])


def safe_line(text: str, limit: int | None = None) -> str:
    """Return `safe_text` on one line. It masks first, since a clipped token would be missed."""
    return one_line(mask_text(text)[0], limit)


def _mask_ascii(data: bytes) -> tuple[bytes, int]:
    # Keys go first: a token's prefix can turn up by chance in the middle of one.
    if keys := [*private_keys(data), *wrapped_keys(data)]:
        data, _ = _replace(data, [span for key in keys for span in key])
    spans = [span for find in _FINDERS for span in find(data)]
    data, count = _replace(data, spans) if spans else (data, 0)
    return data, len(keys) + count


def _replace(data: bytes, spans: list[Span]) -> tuple[bytes, int]:
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(data[position:start])
        position = max(position, end)
    return MASK.encode().join([*kept, data[position:]]), len(kept)
