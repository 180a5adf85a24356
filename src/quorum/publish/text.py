"""Writes a review's Markdown. A pull request may be public, so nothing local goes into it."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote as percent_encoded

from quorum.core.text import fenced, inert
from quorum.core.text.markdown import code, escape, quote
from quorum.council.rows.matrix import EarlierRow
from quorum.council.view.result import Result, ShownRow, ShownSeat
from quorum.report import proof, wording
from quorum.report.alerts import real_path
from quorum.report.receipt import receipt_lines

_ROW_CHARACTERS = 20_000
_LIST_CHARACTERS = 5_000
_PLAIN_URL = re.compile(r"https?://[\w./:#-]+", re.ASCII)


def opening(result: Result, cautions: list[str]) -> str:
    blocks = [f"## Code Quorum: {wording.outcome(result)}", escape(wording.tally(result), 500)]
    warnings = [*wording.warnings(result), *cautions]
    if result.verdict == "incomplete":
        warnings.insert(0, "This review is incomplete, and is not an approval.")
    if warnings:
        lines = _within(_LIST_CHARACTERS, (f"> {escape(warning, 500)}" for warning in warnings))
        blocks.append("> [!WARNING]\n" + "\n>\n".join(lines))
    return "\n\n".join(blocks)


def closing(result: Result) -> str:
    lines = [*map(_seat, result.seats), *receipt_lines(result.receipt)]
    if result.usage and result.usage.input_tokens:
        lines.append(f"In all: {wording.consumption(result.usage)}")
    listed = "\n".join(_within(_LIST_CHARACTERS, (f"- {escape(line, 500)}" for line in lines)))
    summary = f"Seats and receipt of run {result.run_id}"
    return f"<details><summary>{summary}</summary>\n\n{listed}\n\n</details>"


def inline(result: Result, row: ShownRow) -> str:
    return _joined([f"**{_label(row)}:** {escape(row.title, 300)}", *_account(result, row)])


def in_full(result: Result, row: ShownRow, repository_url: str) -> str:
    """Show a row with its code, for the review's body, where no diff shows it."""
    blocks = [f"#### {_label(row)}: {escape(row.title, 300)}"]
    if path := real_path(result, row):
        place = code(wording.place(row), 200)
        commit = result.receipt.base if row.code and row.code.removed else result.receipt.head
        anchor = f"#L{row.line}" if row.code else ""
        address = f"{repository_url}/blob/{commit}/{percent_encoded(path, errors='replace')}"
        blocks.append(f"[{place}]({address}{anchor})")
    if row.code:
        blocks.append(fenced(inert(row.code.text)))
    return _joined([*blocks, *_account(result, row)])


def in_brief(result: Result, row: ShownRow, earlier_url: str = "") -> str:
    parts = [f"- **{_label(row)}:** {escape(row.title, 140)}"]
    if real_path(result, row):
        parts.append(code(wording.place(row), 80))
    parts += [proof.label(row.proof)] if row.proof else []
    parts += [escape(ruling, 300) for ruling in wording.rulings(result, row)]
    if _PLAIN_URL.fullmatch(earlier_url):
        parts.append(f"[earlier comment]({earlier_url})")
    return " · ".join(parts)


def no_longer_raised(row: EarlierRow) -> str:
    return f"- {escape(wording.closed(row), 500)}"


def fixed(result: Result, row: EarlierRow) -> str:
    heading = f"**{row.id} is fixed** as of {str(result.receipt.head)[:10]}."
    return _joined([heading, _said(None, row.reason, 600)])


def _label(row: ShownRow) -> str:
    return f"{row.id} ({', '.join(filter(None, [row.severity, wording.row_label(row)]))})"


def _account(result: Result, row: ShownRow) -> Iterator[str]:
    names = wording.speakers(result)
    yield f"<sub>{escape(' · '.join(wording.row_facts(result, row)), 500)}</sub>"
    yield _said(None, row.detail, 2_000)
    yield _said("Fix", row.fix, 1_000)
    if row.proof:
        # Its output can name the user's own folders, so only its result is posted.
        yield f"**Proof:** {proof.meaning(row.proof)}"
    for title, member in wording.other_titles(row).items():
        yield _said(f"{names[member.label]} calls it", f"{title}\n\n{member.detail or ''}", 800)
    for vote in row.votes:
        yield _said(f"{names[vote.label]} {wording.vote_verb(result, vote.vote)}", vote.reason, 600)
    yield from (escape(ruling, 500) for ruling in wording.rulings(result, row))


def _said(speaker: str | None, words: str | None, limit: int) -> str:
    quoted = quote(wording.clipped(words or "", limit))
    return f"**{escape(speaker, 100)}**\n{quoted}" if speaker and quoted else quoted


def _seat(seat: ShownSeat) -> str:
    # A seat's route and its error's text can name the user's own servers and folders.
    state = f"{seat.state} ({seat.error.code})" if seat.error else seat.state
    return " · ".join(filter(None, [seat.title, seat.model, state]))


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(_within(_ROW_CHARACTERS, filter(None, blocks)))


def _within(room: int, blocks: Iterable[str]) -> Iterator[str]:
    """Yield the blocks that fit whole, since a cut block could leave a code fence open."""
    for block in blocks:
        if len(block) < room:
            room -= len(block) + 3
            yield block
