"""Puts other people's text into Markdown so that it stays text.

`escape` is for a page that is rendered. `literal` is for a reader who sees the source, as a host
does, and who would copy a backslash into a path.
"""

import re
from collections.abc import Callable

from quorum.core.text import fenced, inert, longest_backtick_run, one_line

# These are shown as code: the writer's own code spans, and whatever GitHub would link or notify.
_AS_CODE = re.compile(
    r"(?<!`)`([^`|\n]+)`(?!`)"
    r"|((?:\b[a-zA-Z][a-zA-Z0-9+.-]{0,15}://|\bwww\.)[^\s`<>|()\[\]]+|@[\w/-]+|#\d+)"
)
# An underscore inside a word is no emphasis, and identifiers read better without the backslash.
_MARKUP = re.compile(r"[\\*\[\]<>|#~&$]|(?<![^\W_])_|_(?![^\W_])|\A[-+=]")
_SPAN_OR_WORD = re.compile(r"(?<!\S)([(\"']*)`([^`]+)`([)\"',.;:?!]*)(?!\S)|\S+")
_ACTIVE_WORD = re.compile(
    r"[`*~]|\\(?![^\W_])|(?<![^\W_])_|_(?![^\W_])|<(?![<=]*$)|\][(\[:]|\[[!^]|&[#\w]"
    r"|\$(?!\d)|://|\bwww\.|@\w|#\d"
)
_OPENS_A_BLOCK = re.compile(r"[-+=>#|:\[]")
_BULLET = re.compile(r"[-*+] +(?=\S)")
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


def literal(text: str, limit: int | None = None) -> str:
    """Return one line with no escapes. A word that Markdown would act on is set as code."""

    def shown(found: re.Match[str]) -> str:
        word = found[0]
        acts = _ACTIVE_WORD.search(word) and (word != "*" or not found.start())
        if found[2] or not (acts or (not found.start() and _OPENS_A_BLOCK.match(word))):
            return word
        bare = word.rstrip(",.") or word
        return span(bare) + word[len(bare) :]

    return _SPAN_OR_WORD.sub(shown, one_line(text, limit))


def literal_item(line: str) -> str:
    """Like `literal`, for a line of a quote, where the writer's list may stay a list."""
    bullet = _BULLET.match(line.lstrip())
    return f"{bullet[0][0]} {literal(line.lstrip()[2:])}" if bullet else literal(line)


def span(text: str, limit: int | None = None) -> str:
    """Return one line as a code span, whatever it holds. In a table, `|` still ends the cell."""
    line = one_line(text, limit)
    ticks, gap = "`" * (longest_backtick_run(line) + 1), " " * ("`" in line)
    return f"{ticks}{gap}{line}{gap}{ticks}" if line else ""


def code(text: str, limit: int | None = None) -> str:
    """Return a name, such as a path, as a code span where it can be one."""
    return escape(f"`{one_line(text, limit)}`") if _fits_a_span(text) else escape(text, limit)


def quote(text: str, show: Callable[[str], str] = escape) -> str:
    """Return a block quote of the text that keeps its lines and its code blocks."""
    lines: list[str] = []
    for index, piece in enumerate(_CODE_BLOCK.split(inert(text))):
        if index % 2:
            lines += fenced(piece).split("\n")
        elif piece.strip():
            lines += [_indent(line) + show(line) for line in piece.strip().split("\n")]
    return "\n".join(f"> {line}".rstrip() for line in lines)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _fits_a_span(text: str) -> bool:
    return bool(text.strip()) and not set(text) & set("`<|")


def _plain(text: str) -> str:
    # A backslash does not stop a backtick from closing a code span, so it becomes an entity.
    return _MARKUP.sub(r"\\\g<0>", text).replace("`", "&#96;")
