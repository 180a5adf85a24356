"""Puts other people's text into Markdown so that it stays text."""

import re

from quorum.core.text import fenced, inert, one_line

# These are shown as code: the writer's own code spans, and whatever GitHub would link or notify.
_AS_CODE = re.compile(
    r"(?<!`)`([^`|\n]+)`(?!`)"
    r"|((?:\b[a-zA-Z][a-zA-Z0-9+.-]{0,15}://|\bwww\.)[^\s`<>|()\[\]]+|@[\w/-]+|#\d+)"
)
# An underscore inside a word is no emphasis, and identifiers read better without the backslash.
_MARKUP = re.compile(r"[\\*\[\]<>|#~&$]|(?<![^\W_])_|_(?![^\W_])|\A[-+=]")
_CODE_BLOCK = re.compile(r"^ *```[\w+-]* *\n(.*?)\n *``` *$", re.DOTALL | re.MULTILINE)


def escape(text: str, limit: int | None = None) -> str:
    """Return one line of Markdown that only shows the text. It is safe in a table."""
    line = one_line(text, limit)
    shown, position = [], 0
    for found in _AS_CODE.finditer(line):
        # Two spans that touch would read as one with a double backtick.
        between = _plain(line[position : found.start()]) or (" " if position else "")
        shown.append(f"{between}`{found[1] or found[2]}`")
        position = found.end()
    return "".join(shown) + _plain(line[position:])


def code(text: str, limit: int | None = None) -> str:
    """Return a name, such as a path, as a code span where it can be one."""
    return escape(f"`{one_line(text, limit)}`") if _fits_a_span(text) else escape(text, limit)


def quote(text: str) -> str:
    """Return a block quote of the text that keeps its lines and its code blocks."""
    lines: list[str] = []
    for index, piece in enumerate(_CODE_BLOCK.split(inert(text))):
        if index % 2:
            lines += fenced(piece).split("\n")
        elif piece.strip():
            lines += map(_indented, piece.strip().split("\n"))
    return "\n".join(f"> {line}".rstrip() for line in lines)


def _indented(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))] + escape(line)


def _fits_a_span(text: str) -> bool:
    return bool(text.strip()) and not set(text) & set("`<|")


def _plain(text: str) -> str:
    # A backslash does not stop a backtick from closing a code span, so it becomes an entity.
    return _MARKUP.sub(r"\\\g<0>", text).replace("`", "&#96;")
