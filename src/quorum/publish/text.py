"""Writes a review's Markdown. A pull request may be public, so nothing local goes into it."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote as percent_encoded

from quorum.core.text import fenced, inert
from quorum.core.text.markdown import code, escape, quote
from quorum.council.rows.matrix import EarlierRow
from quorum.council.view.result import Result, ShownRow, ShownSeat
from quorum.publish.memory import Closing, Posted
from quorum.report import proof, wording
from quorum.report.alerts import real_path
from quorum.report.receipt import receipt_lines

HOW_TO_DISMISS = (
    "To dismiss a row, somebody with write access other than the author resolves its thread. "
    "That holds from the next review on."
)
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
    return _joined([_heading(row), *_account(result, row)])


def on_a_file(result: Result, row: ShownRow, repository_url: str) -> str:
    return _joined([_heading(row), *_cited(result, row, repository_url), *_account(result, row)])


def in_full(result: Result, row: ShownRow, repository_url: str) -> str:
    """Show a row with its code, for the review's body, where no diff shows it."""
    heading = f"#### {_label(row)}: {escape(row.title, 300)}"
    return _joined([heading, *_cited(result, row, repository_url), *_account(result, row)])


def _cited(result: Result, row: ShownRow, repository_url: str) -> Iterator[str]:
    if path := real_path(result, row):
        place = code(wording.place(row), 1_000)
        commit = result.receipt.base if row.code and row.code.removed else result.receipt.head
        anchor = f"#L{row.line}" if row.code and row.line else ""
        address = f"{repository_url}/blob/{commit}/{percent_encoded(path, errors='replace')}"
        yield f"[{place}]({address}{anchor})"
    elif row.path:
        yield code(row.path, 1_000)
    if row.code and not row.is_ours:
        yield fenced(inert(row.code.text))


def in_brief(result: Result, row: ShownRow, earlier_url: str = "") -> str:
    parts = [f"- **{_label(row)}:** {escape(row.title, 140)}"]
    if real_path(result, row):
        parts.append(code(wording.place(row), 80))
    parts += [proof.label(row.proof)] if row.proof else []
    parts += ["disputed"] if row.disputed else []
    return " · ".join([*parts, *_rulings(result, row, 300), *_link(earlier_url)])


def earlier(posted: Posted, ending: str, by: str | None = None) -> str:
    """Return the line for a row of which only its stamp is left."""
    row = posted.row
    label = f"{escape(row.origin.id, 10) if row.origin else ''} ({row.severity}, {ending})"
    parts = [f"- **{label}:** {escape(row.words[0][0] if row.words else '', 140)}"]
    parts += [f"by {code(by, 50)}"] if by else []
    return " · ".join([*parts, *_link(posted.remark.html_url)])


def no_longer_raised(row: EarlierRow) -> str:
    return f"- {escape(wording.closed(row), 500)}"


def ended(result: Result, closing: Closing) -> str:
    heading = f"**{closing.row_id} is {closing.ending}** as of {str(result.receipt.head)[:10]}."
    return _joined([heading, _said(None, closing.reason, 600)])


def size(*blocks: str) -> int:
    """Return the size in bytes, which is never less than GitHub's count of characters."""
    return sum(len(block.encode()) + 2 for block in blocks)


def _heading(row: ShownRow) -> str:
    return f"**{_label(row)}:** {escape(row.title, 300)}"


def _link(url: str) -> list[str]:
    return [f"[earlier comment]({url})"] if _PLAIN_URL.fullmatch(url) else []


def _rulings(result: Result, row: ShownRow, limit: int) -> list[str]:
    if result.pull_request:
        # A dispute's ruling is a command for the machine that has the run, which may be gone.
        row = row.model_copy(update={"disputed": False})
    return [escape(ruling, limit) for ruling in wording.rulings(result, row)]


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
    yield from _rulings(result, row, 500)
    if result.pull_request and row.blocks and (row.disputed or row.is_ours or row.resembles):
        yield ("The seats disagree, so it blocks. " if row.disputed else "") + HOW_TO_DISMISS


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
