"""Swaps a file's known tokens and private keys for placeholders, and back again.

A placeholder follows from its value alone, so it stays the same across turns and restarts.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping

from quorum.core.masking.private_keys import private_keys, wrapped_keys
from quorum.core.masking.tokens import known_tokens
from quorum.core.text.decoding import decode

PREFIX = "QUORUM_SECRET_"

_DIGITS = 16
_PLACEHOLDER = re.compile(rf"{PREFIX}[0-9a-f]{{{_DIGITS}}}".encode())


class Misplaced(Exception):
    """A file's placeholders cannot be put back safely. The message says why, in a few words."""


def hide(data: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    """Return the file as a worker sees it, and the value that each placeholder there stands for."""
    text, save = _opened(data)
    # Text that merely looks like a placeholder stands for itself.
    values = {found: found for found in _PLACEHOLDER.findall(text)}
    kept, position = [], 0
    for start, end, placeholder in sorted(_places(text), key=lambda at: (at[0], -at[1])):
        if start >= position:
            kept += [text[position:start], placeholder]
            values[placeholder], position = text[start:end], end
    return save(b"".join([*kept, text[position:]])) if kept else data, values


def restore(data: bytes, values: Mapping[bytes, bytes]) -> bytes:
    """Put the values back. `values` comes from `hide`, for an earlier version of the same file."""
    text, save = _opened(data)
    if not (used := set(_PLACEHOLDER.findall(text))):
        return data
    if used - values.keys():
        raise Misplaced("a secret's placeholder from another file")
    restored = save(_PLACEHOLDER.sub(lambda found: values[found[0]], text))
    # Without its BEGIN line, say, a key would no longer be hidden from workers or seats.
    seen_next, _ = _opened(hide(restored)[0])
    if any(seen_next.count(values[each]) > text.count(values[each]) for each in used):
        raise Misplaced("an edit beside a secret's placeholder that would uncover the secret")
    return restored


def _places(text: bytes) -> Iterator[tuple[int, int, bytes]]:
    tokens = ([span] for span in known_tokens(text))
    for spans in (*private_keys(text), *wrapped_keys(text), *tokens):
        # A whole key goes into the digest of each of its lines, or a short line could be guessed.
        whole = hashlib.sha256(b"".join(text[start:end] for start, end in spans)).digest()
        for start, end in spans:
            digest = hashlib.sha256(whole + text[start:end]).hexdigest()
            yield start, end, f"{PREFIX}{digest[:_DIGITS]}".encode()


def _opened(data: bytes) -> tuple[bytes, Callable[[bytes], bytes]]:
    """Return the file's text with one byte for each ASCII letter, and the way to save such text."""
    is_wide = b"\0" in data and (read := decode(data)).is_wide
    # Binary data can pass for UTF-16, and may still hold a token as plain bytes.
    if is_wide and not (_PLACEHOLDER.search(data) or any(_places(data))):
        return read.text.encode(), lambda text: read.encode(text.decode())
    return data, bytes
