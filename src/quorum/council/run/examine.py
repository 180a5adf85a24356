"""The stage in which seats vote on rows."""

import random
from collections.abc import Callable, Iterator, Sequence

from quorum.core.replies.answers import Ballot
from quorum.core.replies.parser import gives_no_reason
from quorum.core.text import one_line
from quorum.council import prompts
from quorum.council.anonymity import redactor
from quorum.council.claims import (
    ROW_TEXT_CHARACTERS,
    cited_files,
    fitting,
    proof_text,
    room_for,
    row_text,
)
from quorum.council.closing import needs_recheck
from quorum.council.records import EXAMINE, FIND, Call, Run, RunSpec
from quorum.council.roles import rotated
from quorum.council.rows.matrix import CastVote, Row
from quorum.council.stage import Question, Stage
from quorum.material.diff.split import byte_size
from quorum.material.model import Diffs, FileDiff
from quorum.seats.model import Seat


class Examine(Stage):
    name = EXAMINE
    reply = Ballot
    is_optional = True

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        rounds = range(2, max(run.spec.options.last_round, 2) + 1)
        return next(filter(None, (_questions(run, diffs, round) for round in rounds)), [])

    def absorb(self, run: Run, calls: Sequence[Call]) -> None:
        _tally(run)


def _questions(run: Run, diffs: Diffs, round: int) -> list[Question]:
    spec = run.spec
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
        if run.covered(seat.name, FIND) or spec.part_count == 0:
            asked = run.asked(seat.name, EXAMINE)
            due = [row for row in rows if _examines(seat, row) and f"{row.id} {round}" not in asked]
            questions += _examinations(spec, diffs, seat, round, due, redact)
            due = [row for row in forgotten if round == 2 and f"{row.id} {round}" not in asked]
            questions += _examinations(spec, diffs, seat, round, due, redact)
    return questions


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

    room = room_for(seat, prompt(rows[:1], ""))
    for batch in _batches(rows, claims, room // 2):
        left = room - sum(byte_size(claims[row.id]) for row in batch)
        shown = fitting(_since_examined(spec, diffs, batch), left) if is_recheck else ""
        shown = shown or fitting(cited_files(diffs.whole, batch), left)
        yield Question(seat, [f"{row.id} {round}" for row in batch], prompt(batch, shown), round)


def _stance(spec: RunSpec, seat: Seat, round: int) -> str:
    first = spec.stances[seat.name]
    turns = round - 1 if spec.workflow.divergent else round - 2
    position = sorted(spec.stances).index(seat.name)
    return rotated(first, turns, position) if turns else first


def _reasons(row: Row, round: int, shuffler: random.Random, redact: Callable[[str], str]) -> str:
    if round <= 2:
        return ""
    reasons = sorted({one_line(redact(cast.reason), ROW_TEXT_CHARACTERS) for cast in row.votes})
    shuffler.shuffle(reasons)
    return f"\nReasons given: {' '.join(reasons)}"


def _batches(rows: Sequence[Row], claims: dict[str, str], room: int) -> list[list[Row]]:
    batches: list[list[Row]] = [[]]
    used = 0
    for row in rows:
        size = byte_size(claims[row.id])
        if batches[-1] and used + size > room:
            batches.append([])
            used = 0
        batches[-1].append(row)
        used += size
    return batches


def _since_examined(spec: RunSpec, diffs: Diffs, rows: Sequence[Row]) -> list[FileDiff]:
    """Return every edit that may have fixed these rows, those to the cited files first."""
    # If the previous review did not examine a row, its fix may be older than the latest edits.
    are_current = all(row.carried and row.carried.digest == spec.previous_digest for row in rows)
    diff = diffs.since if are_current else diffs.whole
    cited = {row.most_serious.path for row in rows}
    return sorted((file for part in diff for file in part), key=lambda f: f.path not in cited)


def _tally(run: Run) -> None:
    latest: dict[str, dict[str, CastVote]] = {}
    for row_id, cast in _votes(run):
        latest.setdefault(row_id, {})[cast.seat] = cast
    for row in run.matrix.rows:
        row.votes = [
            cast
            for cast in latest.get(row.id, {}).values()
            if cast.seat not in row.raisers or row.is_unshown
        ]


def _votes(run: Run) -> Iterator[tuple[str, CastVote]]:
    """Yield the votes in such an order that an examiner's last one on a row is what counts."""
    for call in sorted(run.calls_of(EXAMINE), key=lambda call: call.round):
        # A ballot that both refutes a row and does not has not refuted it.
        votes = ballot.votes if (ballot := call.said(Ballot)) else []
        for vote in sorted(
            votes, key=lambda vote: ("refute", "unsure", "confirm").index(vote.vote)
        ):
            # A vote on a row that the seat was not shown is no vote.
            if (row_id := vote.row.strip().upper()) in call.row_ids:
                # Ideas get comments, and none is voted down. Nor is any row without evidence.
                is_void = run.spec.workflow.divergent or (
                    vote.vote == "refute" and gives_no_reason(vote.reason)
                )
                choice = "unsure" if is_void else vote.vote
                yield (
                    row_id,
                    CastVote(seat=call.seat, round=call.round, vote=choice, reason=vote.reason),
                )
