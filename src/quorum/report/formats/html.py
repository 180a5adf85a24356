"""Writes the report as one page that loads nothing and runs nothing."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from quorum.core.text import inert, one_line
from quorum.council.view.result import Result, ShownRow
from quorum.report import proof, wording
from quorum.report.receipt import receipt_lines

_FOLDER = Path(__file__).parent / "page"
_CODE = re.compile(
    r"\n?^ *```[\w+-]* *\n(?P<block>[^`]*)\n *``` *$\n?|(?<!`)`(?P<span>[^`\n]+)`(?!`)",
    re.MULTILINE,
)

Words = tuple[str | None, str | None, str | None]


def render(result: Result) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: inert(value) if type(value) is str else value,
    )
    environment.filters["one_line"] = one_line
    environment.globals |= {"pieces": _pieces, "voices": _voices}
    style = (_FOLDER / "report.css").read_text(encoding="utf-8")
    page = environment.get_template("report.html.j2").render(
        result=result,
        wording=wording,
        proof=proof,
        names=wording.columns(result),
        speakers=wording.speakers(result),
        receipt=receipt_lines(result.receipt),
        style=Markup(style),
        style_hash=b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    # A CI runner obeys `::command` and `##[command]` in its log. A browser reads these the same.
    head, body, rest = page.partition("</style>")
    return (head + body + rest.replace("::", "&#58;&#58;")).replace("##[", "##&#91;") + "\n"


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Split text into prose, code spans and code blocks. No other Markdown is interpreted."""
    position = 0
    for found in _CODE.finditer(text):
        kind = str(found.lastgroup)
        yield "prose", text[position : found.start()]
        yield kind, found[kind]
        position = found.end()
    yield "prose", text[position:]


def _voices(row: ShownRow) -> dict[Words, list[str]]:
    """Return what each member adds to the row's title and who said it, the lead member first."""
    voices: dict[Words, list[str]] = {}
    for member in sorted(row.members, key=lambda member: member.title != row.title):
        words = (wording.own_title(row, member), member.detail, member.fix)
        if any(words):
            voices.setdefault(words, []).append(member.label)
    return voices
