"""Holds what the HTML report and the team server's pages share: their look and their escaping."""

from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt

from quorum.core.text import inert, one_line

FOLDER = Path(__file__).parent / "formats/page"
THEME = FOLDER / "theme.css"
# Raw HTML, links and emphasis stay off, so that `<b>` and `__init__` are shown as they are written.
_MARKDOWN = MarkdownIt("zero", {"html": False}).enable(["fence", "backticks"])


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
    gap = ""
    for token in _MARKDOWN.parse(text):
        if token.type == "fence":
            yield "block", token.content.removesuffix("\n")
            gap = ""
        elif token.children:
            yield "prose", gap
            for child in token.children:
                yield "span" if child.type == "code_inline" else "prose", child.content
            gap = "\n\n"
