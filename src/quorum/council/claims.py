"""Words rows as claims for a prompt, and fits the cited changes into a seat's context."""

import random
import shlex
from collections.abc import Callable, Sequence

from quorum.core.replies.answers import Finding
from quorum.core.text import one_line
from quorum.council.rows.matrix import Row
from quorum.material.diff.split import PART_BYTES, byte_size
from quorum.material.model import Diff, Diffs, FileDiff
from quorum.seats.model import Seat

# Half of a context, at three bytes a token: the other half is for tool results and the answer.
PROMPT_BYTES_PER_CONTEXT_TOKEN = 1.5
SMALLEST_PIECE_BYTES = 2000
ROW_TEXT_CHARACTERS = 2000
PROOF_CHARACTERS = 8000


def room_for(seat: Seat, frame: str) -> int:
    """Return how many bytes of material fit around the fixed text of a prompt."""
    if not seat.context_tokens:
        return PART_BYTES
    room = int(seat.context_tokens * PROMPT_BYTES_PER_CONTEXT_TOKEN) - byte_size(frame)
    return min(max(room, SMALLEST_PIECE_BYTES), PART_BYTES)


def row_text(row: Row, redact: Callable[[str], str], *, every_wording: bool = False) -> str:
    """Give the row's most serious words, its code, and every other serious wording."""
    lead = row.most_serious
    lines = [
        f"Title: {one_line(redact(lead.title), ROW_TEXT_CHARACTERS)}",
        f"Detail: {one_line(redact(lead.detail or 'none'), ROW_TEXT_CHARACTERS)}",
    ]
    if lead.path and lead.citation != "false":
        place = f"{lead.path}:{lead.line}" if lead.line else lead.path
        lines.append(f"Cites: {one_line(place, ROW_TEXT_CHARACTERS)}")
    if lead.code:
        heading = "Code that the change removes" if lead.code.removed else "Code"
        lines.append(f"{heading}:\n{lead.code.text}")
    elif not row.raisers and row.carried and row.carried.code:
        lines.append(f"Code as it was then, which has changed since:\n{row.carried.code.text}")
    elif lead.citation == "false":
        place = one_line(redact(f"{lead.path}: {lead.quote or lead.line}"), ROW_TEXT_CHARACTERS)
        lines.append(f"Cites a place that was not found, which may be a slip: {place}")
    # Refuting the row ends all of its members, so none may say something that goes unseen.
    worded = {each.claim: each for each in row.members} if every_wording else row.claims
    others = [each for claim, each in sorted(worded.items()) if claim != lead.claim]
    lines += [f"Also: {_said(each, redact)}" for each in others if each.serious or every_wording]
    return "\n".join(lines)


def dismissal_text(row: Row, redact: Callable[[str], str]) -> str:
    """Show an examiner what a person dismissed at the row's place, and why."""
    if not (row.challenge and row.resembles):
        return ""
    lines = ["", *(f"Dismissed: {_said(each, redact)}" for each in row.challenge.findings)]
    lines += [f"Its code as it then was:\n{row.challenge.code}"] if row.challenge.code else []
    return "\n".join([*lines, f"The person's reason: {one_line(row.resembles.reason)}"])


def reasons_text(row: Row, shuffler: random.Random, redact: Callable[[str], str]) -> str:
    said = (one_line(redact(cast.reason), ROW_TEXT_CHARACTERS) for cast in row.votes)
    reasons = sorted(set(said) - {""})
    shuffler.shuffle(reasons)
    return f"\nReasons given: {' '.join(reasons)}"


def _said(finding: Finding, redact: Callable[[str], str]) -> str:
    words = filter(None, [finding.title, finding.detail])
    return " | ".join(one_line(redact(each), ROW_TEXT_CHARACTERS) for each in words)


def proof_text(row: Row, redact: Callable[[str], str], *, even_broken: bool = False) -> str:
    """Show an examiner the row's script and what it did."""
    if row.proof is None or (row.proof.status == "broken" and not even_broken):
        return ""
    proof = row.proof.rewritten(redact)
    lines = [
        "",
        f"Proof script, run as `{shlex.join(proof.command)}`:",
        proof.content[:PROOF_CHARACTERS],
    ]
    for place, ran in (("With the change", proof.head), ("Before the change", proof.base)):
        lines += [f"{place}, it {ran.ending}. It printed:", ran.output] if ran else []
    return "\n".join(lines)


def cited_diff(diffs: Diffs, seat: Seat, rows: Sequence[Row]) -> str:
    """Return the changes to the files that these rows cite, in half of the seat's room."""
    return fitting(cited_files(diffs.whole, rows), room_for(seat, "") // 2)


def cited_files(diff: Diff, rows: Sequence[Row]) -> list[FileDiff]:
    files = [file for part in diff for file in part]
    cited = {row.most_serious.path for row in rows}
    return files if None in cited else [file for file in files if file.path in cited] or files


def fitting(files: Sequence[FileDiff], room: int) -> str:
    """Return these changes as far as they fit. The examiner can read the rest with its tools."""
    kept = []
    for file in files:
        if byte_size(file.text) <= room:
            kept.append(file)
            room -= byte_size(file.text)
    return joined(kept)


def joined(diffs: Sequence[FileDiff]) -> str:
    return "".join(diff.text for diff in diffs)
