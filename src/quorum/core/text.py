"""Reading text as editors save it, and keeping other people's text inert."""

import codecs
import json
import os
import re

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Terminal controls, the marks that reorder what a reader sees, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode_document(data: bytes) -> str:
    """A typed file's text with LF line ends, whichever encoding its editor chose."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    try:
        text = data.decode(encoding or _unmarked_encoding(data))
    except UnicodeDecodeError:
        text = data.decode(encoding or "cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unmarked_encoding(data: bytes) -> str:
    # Mostly-Latin UTF-16 has a zero in every other byte.
    for encoding, high_bytes in (("utf-16-le", data[1::2]), ("utf-16-be", data[::2])):
        if high_bytes.count(0) * 2 > len(high_bytes):
            return encoding
    return "utf-8"


def display_name(path: str) -> str:
    """The path with any byte that is not UTF-8 spelled out, as in `caf\\xe9.py`."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def inert(text: str) -> str:
    """The text with every control character spelled out, so that it can only be read."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def for_a_log(text: str) -> str:
    """The text without what a CI runner would obey: `::command` and `##[command]`."""
    return re.sub(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\[)", r"\g<0> ", text)


def json_text(value: object) -> str:
    """JSON in ASCII, so that nothing in it can act on a terminal or in a CI log."""
    return json.dumps(value, indent=2).replace("##[", "##\\u005b") + "\n"


def one_line(text: str, limit: int | None = None) -> str:
    """Inert text on a single line, clipped to `limit` characters."""
    line = " ".join(inert(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max(3, longest_backtick_run(text) + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
