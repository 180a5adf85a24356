"""Works out what each seat is asked in each round. It calls nothing and stores nothing."""

import random
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from quorum.core.text import one_line
from quorum.council import prompts
from quorum.council.grouping.same_issue import same_issue
from quorum.council.records import Diffs, Run, RunSpec, piece_id
from quorum.council.roles import rotated
from quorum.council.rows.closing import needs_recheck
from quorum.council.rows.matrix import Row
from quorum.council.view.anonymity import redactor
from quorum.material.diff.split import PART_BYTES, split
from quorum.material.model import Diff, FileDiff
from quorum.seats.model import Seat

# Half of a context, at three bytes a token: the other half is for tool results and the answer.
PROMPT_BYTES_PER_CONTEXT_TOKEN = 1.5
SMALLEST_PIECE_BYTES = 2000
ROW_TEXT_CHARACTERS = 2000
PROOF_CHARACTERS = 8000


@dataclass(frozen=True)
class Question:
    seat: Seat
    round: int
    covers: list[str]
    prompt: str


def count_pieces(spec: RunSpec, diffs: Diffs, seat: Seat) -> list[int]:
    return [len(pieces) for pieces in _pieces(spec, diffs, seat)]


def first_questions(
    spec: RunSpec, diffs: Diffs, seat: Seat, research: str | None = None
) -> list[Question]:
    """Write a seat's questions for round 1. They hold nothing that a peer or the host has said."""
    if research and seat.context_tokens:
        research = research[: _room(seat, _first_prompt(spec, seat))]
    parts = _pieces(spec, diffs, seat)
    total = sum(map(len, parts))
    questions: list[Question] = []
    for part, pieces in enumerate(parts):
        for piece, files in enumerate(pieces):
            position = f"{len(questions) + 1} of {total}" if total > 1 else None
            prompt = _first_prompt(spec, seat, _joined(files), position, research)
            questions.append(Question(seat, 1, [piece_id(part, piece)], prompt))
    return questions


def due_questions(run: Run, diffs: Diffs, round: int) -> list[Question]:
    """Return what is still to be asked in a round. No stored answer is asked for again."""
    spec = run.spec
    if round == 1:
        return [
            question
            for seat in spec.seats
            for question in first_questions(spec, diffs, seat, run.research)
            if not run.covered(seat.name, 1).issuperset(question.covers)
        ]
    rows = _rows_to_examine(run, round) if round <= spec.options.last_round else []
    forgotten = [
        seen for row in run.matrix.rows if needs_recheck(row) and (seen := row.for_seats())
    ]
    if not rows and not (forgotten and round == 2):
        return []
    redact = redactor(run)
    questions: list[Question] = []
    for seat in spec.seats:
        # A seat that could not review is no fit examiner.
        if run.covered(seat.name, 1) or spec.part_count == 0:
            examined = run.covered(seat.name, round)
            due = [row for row in rows if _examines(seat, row) and row.id not in examined]
            questions += _examinations(spec, diffs, seat, round, due, redact)
            due = [row for row in forgotten if round == 2 and row.id not in examined]
            questions += _examinations(spec, diffs, seat, round, due, redact)
    return questions


def _first_prompt(
    spec: RunSpec, seat: Seat, diff: str = "", part: str | None = None, research: str | None = None
) -> str:
    stance = spec.stances[seat.name]
    return prompts.render(
        spec.options.workflow, spec, stance, diff=diff, part=part, research=research
    )


def _pieces(spec: RunSpec, diffs: Diffs, seat: Seat) -> list[list[list[FileDiff]]]:
    """Split each part into as many calls as this seat's context needs."""
    if spec.material.whole_project:
        return [[[]]]
    diff = diffs.since if spec.since else diffs.whole
    if not seat.context_tokens:
        return [[part] for part in diff]
    room = _room(seat, _first_prompt(spec, seat))
    return [split(part, room) for part in diff]


def _room(seat: Seat, frame: str) -> int:
    """Return how many bytes of material fit around the fixed text of a prompt."""
    if not seat.context_tokens:
        return PART_BYTES
    room = int(seat.context_tokens * PROMPT_BYTES_PER_CONTEXT_TOKEN) - _size(frame)
    return min(max(room, SMALLEST_PIECE_BYTES), PART_BYTES)


def _rows_to_examine(run: Run, round: int) -> list[Row]:
    spec = run.spec
    rows = [seen for row in run.matrix.rows if (seen := row.for_seats()) and seen.raisers]
    # A repeated review asks just what the last one did, so that its votes can be reused.
    rows = [row for row in rows if _is_open_to_votes(row, again=spec.repeats)]
    if spec.workflow.judges and not spec.options.extended:
        rows = [row for row in rows if row.serious]
    return rows if round == 2 else [row for row in rows if row.voters("refute")]


def _examines(seat: Seat, row: Row) -> bool:
    return seat.name not in row.raisers or (row.is_unshown and row.serious)


def _is_open_to_votes(row: Row, *, again: bool) -> bool:
    carried = row.carried
    was_refuted = bool(carried and carried.state == "refuted" and not carried.code_changed)
    if again and was_refuted:
        return True
    # An edit elsewhere may have taken away what the refutation rested on.
    stays_refuted = was_refuted and row.refuted and not (carried and carried.due)
    if row.proof and row.proof.rerun and row.is_proved:
        return False
    return row.counts and not stays_refuted and (again or not row.cannot_be_refuted)


def _examinations(
    spec: RunSpec,
    diffs: Diffs,
    seat: Seat,
    round: int,
    rows: list[Row],
    redact: Callable[[str], str],
) -> Iterator[Question]:
    if not rows:
        return
    # Order sways a judge, so each seat gets its own. It is seeded so that answers can be reused.
    shuffler = random.Random(f"{spec.material.receipt.digest}:{seat.name}:{round}")
    shuffler.shuffle(rows)
    claims = {
        row.id: row_text(row, redact)
        + proof_text(row, redact)
        + _reasons(row, round, shuffler, redact)
        for row in rows
    }

    is_recheck = not rows[0].raisers

    def prompt(batch: Sequence[Row], diff: str) -> str:
        stance = _stance(spec, seat, round)
        shown = [(row.id, claims[row.id]) for row in batch]
        template = "recheck" if is_recheck else "examine"
        return prompts.render(
            template,
            spec,
            stance,
            claims=shown,
            diff=diff,
            reasons=round > 2,
            proofs=any(row.is_proved or row.is_unshown for row in batch),
        )

    room = _room(seat, prompt(rows[:1], ""))
    for batch in _batches(rows, claims, room // 2):
        left = room - sum(_size(claims[row.id]) for row in batch)
        shown = _fitting(_since_examined(spec, diffs, batch), left) if is_recheck else ""
        shown = shown or _fitting(_cited_files(diffs.whole, batch), left)
        yield Question(seat, round, [row.id for row in batch], prompt(batch, shown))


def _stance(spec: RunSpec, seat: Seat, round: int) -> str:
    first = spec.stances[seat.name]
    turns = round - 1 if spec.workflow.divergent else round - 2
    position = sorted(spec.stances).index(seat.name)
    return rotated(first, turns, position) if turns else first


def row_text(row: Row, redact: Callable[[str], str]) -> str:
    """One member's words, so that they hide how many agree, and any other serious claim."""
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
    others = (each for each in row.members if each.serious and not same_issue(each, lead))
    titles = {each.title for each in others if not (each.is_earlier and row.raisers)} - {lead.title}
    lines += [f"Also: {one_line(redact(title), ROW_TEXT_CHARACTERS)}" for title in sorted(titles)]
    return "\n".join(lines)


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


def _reasons(row: Row, round: int, shuffler: random.Random, redact: Callable[[str], str]) -> str:
    if round <= 2:
        return ""
    reasons = sorted({one_line(redact(cast.reason), ROW_TEXT_CHARACTERS) for cast in row.votes})
    shuffler.shuffle(reasons)
    return f"\nReasons given: {' '.join(reasons)}"


def cited_diff(diffs: Diffs, seat: Seat, rows: Sequence[Row]) -> str:
    """Return the changes to the files that these rows cite, in half of the seat's room."""
    return _fitting(_cited_files(diffs.whole, rows), _room(seat, "") // 2)


def _batches(rows: Sequence[Row], claims: dict[str, str], room: int) -> list[list[Row]]:
    batches: list[list[Row]] = [[]]
    used = 0
    for row in rows:
        size = _size(claims[row.id])
        if batches[-1] and used + size > room:
            batches.append([])
            used = 0
        batches[-1].append(row)
        used += size
    return batches


def _cited_files(diff: Diff, rows: Sequence[Row]) -> list[FileDiff]:
    files = [file for part in diff for file in part]
    cited = {row.most_serious.path for row in rows}
    return files if None in cited else [file for file in files if file.path in cited] or files


def _since_examined(spec: RunSpec, diffs: Diffs, rows: Sequence[Row]) -> list[FileDiff]:
    """Return every edit that may have fixed these rows, those to the cited files first."""
    # If the previous review did not examine a row, its fix may be older than the latest edits.
    are_current = all(row.carried and row.carried.digest == spec.previous_digest for row in rows)
    diff = diffs.since if are_current else diffs.whole
    cited = {row.most_serious.path for row in rows}
    return sorted((file for part in diff for file in part), key=lambda f: f.path not in cited)


def _fitting(files: Sequence[FileDiff], room: int) -> str:
    """Return these changes as far as they fit. The examiner can read the rest with its tools."""
    fitting = []
    for file in files:
        if _size(file.text) <= room:
            fitting.append(file)
            room -= _size(file.text)
    return _joined(fitting)


def _joined(diffs: Sequence[FileDiff]) -> str:
    return "".join(diff.text for diff in diffs)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
