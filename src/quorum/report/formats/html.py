"""Writes the report as one page that loads nothing and runs nothing."""

import hashlib
from base64 import b64encode

from markupsafe import Markup

from quorum.council.view.result import Result, ShownRow
from quorum.report import next_step, pages, proof, wording
from quorum.report.receipt import receipt_lines

Words = tuple[str | None, str | None, str | None]


def render(result: Result) -> str:
    environment = pages.environment()
    environment.globals["voices"] = _voices
    style = "".join(
        file.read_text(encoding="utf-8") for file in (pages.THEME, pages.FOLDER / "report.css")
    )
    page = environment.get_template("report.html.j2").render(
        result=result,
        wording=wording,
        proof=proof,
        steps=next_step.for_shell(result).splitlines(),
        names=wording.columns(result),
        speakers=wording.speakers(result),
        receipt=receipt_lines(result.receipt),
        style=Markup(style),
        style_hash=b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    # A CI runner obeys `::command` and `##[command]` in its log. A browser reads these the same.
    head, body, rest = page.partition("</style>")
    return (head + body + rest.replace("::", "&#58;&#58;")).replace("##[", "##&#91;") + "\n"


def _voices(row: ShownRow) -> dict[Words, list[str]]:
    """Return what each member adds to the row's title and who said it, the lead member first."""
    voices: dict[Words, list[str]] = {}
    for member in sorted(row.members, key=lambda member: member.title != row.title):
        words = (wording.own_title(row, member), member.detail, member.fix)
        if any(words):
            voices.setdefault(words, []).append(member.label)
    return voices
