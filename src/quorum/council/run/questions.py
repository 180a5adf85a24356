"""Works out what each seat is asked in each round. It calls nothing and stores nothing."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from quorum.core.text import one_line
from quorum.council import prompts
from quorum.council.records import Run, RunSpec, piece_id
from quorum.council.roles import rotated
from quorum.council.rows.matrix import Row
from quorum.council.view.anonymity import redactor
from quorum.material.diff.split import PART_BYTES, split
from quorum.material.model import Diff, FileDiff
from quorum.seats.model import Seat

# Half of a context, at three bytes a token: the other half is for tool results and the answer.
PROMPT_BYTES_PER_CONTEXT_TOKEN = 1.5
SMALLEST_PIECE_BYTES = 2000
ROW_TEXT_CHARACTERS = 2000


@dataclass(frozen=True)
class Question:
    seat: Seat
    round: int
    covers: list[str]
    prompt: str


def count_pieces(spec: RunSpec, diff: Diff, seat: Seat) -> list[int]:
    return [len(pieces) for pieces in _pieces(spec, diff, seat)]


def first_questions(
    spec: RunSpec, diff: Diff, seat: Seat, research: str | None = None
) -> list[Question]:
    """Write a seat's questions for round 1. They hold nothing that a peer or the host has said."""
    if research and seat.context_tokens:
        research = research[: _room(seat, _first_prompt(spec, seat))]
    parts = _pieces(spec, diff, seat)
    total = sum(map(len, parts))
    questions: list[Question] = []
    for part, pieces in enumerate(parts):
        for piece, diffs in enumerate(pieces):
            position = f"{len(questions) + 1} of {total}" if total > 1 else None
            prompt = _first_prompt(spec, seat, _joined(diffs), position, research)
            questions.append(Question(seat, 1, [piece_id(part, piece)], prompt))
    return questions


def due_questions(run: Run, diff: Diff, round: int) -> list[Question]:
    """Return what is still to be asked in a round. No stored answer is asked for again."""
    spec = run.spec
    if round == 1:
        return [
            question
            for seat in spec.seats
            for question in first_questions(spec, diff, seat, run.research)
            if not run.covered(seat.name, 1).issuperset(question.covers)
        ]
    rows = _rows_to_examine(run, round)
    if not rows:
        return []
    redact = redactor(run)
    questions: list[Question] = []
    for seat in spec.seats:
        if seat.name in run.matrix.labels:
            examined = run.covered(seat.name, round)
            due = [row for row in rows if seat.name not in row.raisers and row.id not in examined]
            questions += _examinations(spec, diff, seat, round, due, redact)
    return questions


def _first_prompt(
    spec: RunSpec, seat: Seat, diff: str = "", part: str | None = None, research: str | None = None
) -> str:
    stance = spec.stances[seat.name]
    return prompts.render(
        spec.options.workflow, spec, stance, diff=diff, part=part, research=research
    )


def _pieces(spec: RunSpec, diff: Diff, seat: Seat) -> list[list[list[FileDiff]]]:
    """Split each part into as many calls as this seat's context needs."""
    if spec.material.whole_project:
        return [[[]]]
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
    rows = [seen for row in run.matrix.rows if (seen := row.without_host()) and seen.counts]
    if spec.workflow.judges and not spec.options.extended:
        rows = [row for row in rows if row.serious]
    return rows if round == 2 else [row for row in rows if row.voters("refute")]


def _examinations(
    spec: RunSpec, diff: Diff, seat: Seat, round: int, rows: list[Row], redact: Callable[[str], str]
) -> Iterator[Question]:
    if not rows:
        return
    # Order sways a judge, so each seat gets its own. It is seeded so that answers can be reused.
    shuffler = random.Random(f"{spec.material.receipt.digest}:{seat.name}:{round}")
    shuffler.shuffle(rows)
    claims = {row.id: _row_text(row, round, shuffler, redact) for row in rows}

    def prompt(batch: Sequence[Row], diff: str) -> str:
        stance = _stance(spec, seat, round)
        shown = [(row.id, claims[row.id]) for row in batch]
        return prompts.render("examine", spec, stance, claims=shown, diff=diff, reasons=round > 2)

    room = _room(seat, prompt(rows[:1], ""))
    for batch in _batches(rows, claims, room // 2):
        left = room - sum(_size(claims[row.id]) for row in batch)
        shown = _relevant_diff(diff, batch, left)
        yield Question(seat, round, [row.id for row in batch], prompt(batch, shown))


def _stance(spec: RunSpec, seat: Seat, round: int) -> str:
    first = spec.stances[seat.name]
    turns = round - 1 if spec.workflow.divergent else round - 2
    position = sorted(spec.stances).index(seat.name)
    return rotated(first, turns, position) if turns else first


def _row_text(row: Row, round: int, shuffler: random.Random, redact: Callable[[str], str]) -> str:
    """One member's words in one format: more would give away how many raised the row."""
    lead = row.lead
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
    if round > 2:
        reasons = sorted({one_line(redact(cast.reason), ROW_TEXT_CHARACTERS) for cast in row.votes})
        shuffler.shuffle(reasons)
        lines.append(f"Reasons given: {' '.join(reasons)}")
    return "\n".join(lines)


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


def _relevant_diff(diff: Diff, rows: Sequence[Row], room: int) -> str:
    """Return the cited files' changes, as far as they fit. The examiner can read the rest."""
    diffs = [file for part in diff for file in part]
    cited = {row.lead.path for row in rows}
    if None not in cited:
        diffs = [file for file in diffs if file.path in cited] or diffs
    fitting = []
    for file in diffs:
        if _size(file.text) <= room:
            fitting.append(file)
            room -= _size(file.text)
    return _joined(fitting)


def _joined(diffs: Sequence[FileDiff]) -> str:
    return "".join(diff.text for diff in diffs)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
