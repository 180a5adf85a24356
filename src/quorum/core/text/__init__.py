"""Keeps other people's text inert wherever it is shown."""

import hashlib
import json
import os
import re

# This matches terminal controls, the marks that reorder what a reader sees, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def display_name(path: str) -> str:
    """Return the path with any byte that is not UTF-8 spelled out, as in `caf\\xe9.py`."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def inert(text: str) -> str:
    """Return the text with every control character spelled out, so that it can only be read."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def for_a_log(text: str) -> str:
    """Return the text without what a CI runner would obey: `::command` and `##[command]`."""
    return re.sub(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\[)", r"\g<0> ", text)


def json_text(value: object) -> str:
    """Return JSON in ASCII, so that nothing in it can act on a terminal or in a CI log."""
    return json.dumps(value, indent=2).replace("##[", "##\\u005b") + "\n"


def one_line(text: str, limit: int | None = None) -> str:
    """Return inert text on a single line, clipped to `limit` characters."""
    line = " ".join(inert(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def fenced(text: str, language: str = "") -> str:
    """Return a Markdown code block that nothing in the text can close."""
    fence = "`" * max(3, longest_backtick_run(text) + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def longest_backtick_run(text: str) -> int:
    # A pattern that starts with a plain character is found many times faster.
    return max(map(len, re.findall("``*", text)), default=0)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def key_of(*pieces: str) -> str:
    """Return one hash for these texts, in this order."""
    return hashlib.sha256("\0".join(pieces).encode()).hexdigest()
