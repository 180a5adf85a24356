"""Holds what the HTML report and the team server's pages share: their look and their escaping."""

import re
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from quorum.core.text import inert, one_line

FOLDER = Path(__file__).parent / "formats/page"
THEME = FOLDER / "theme.css"
_CODE = re.compile(
    r"\n?^ *```[\w+-]* *\n(?P<block>[^`]*)\n *``` *$\n?|(?<!`)`(?P<span>[^`\n]+)`(?!`)",
    re.MULTILINE,
)


def environment(*folders: Path) -> Environment:
    """Return an environment in which every value stays text."""
    made = Environment(
        loader=FileSystemLoader([*folders, FOLDER]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: inert(value) if type(value) is str else value,
    )
    made.filters["one_line"] = one_line
    made.globals["pieces"] = _pieces
    return made


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Split text into prose, code spans and code blocks. No other Markdown is interpreted."""
    position = 0
    for found in _CODE.finditer(text):
        kind = str(found.lastgroup)
        yield "prose", text[position : found.start()]
        yield kind, found[kind]
        position = found.end()
    yield "prose", text[position:]
