"""The stage in which seats vote on rows: new ones, earlier ones, and those in dispute."""

import random
from collections.abc import Callable, Iterator, Sequence

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Ballot, Review
from quorum.core.replies.parser import parse_reply
from quorum.council import prompts
from quorum.council.anonymity import redactor
from quorum.council.claims import (
    cited_files,
    dismissal_text,
    fitting,
    proof_text,
    reasons_text,
    room_for,
    row_text,
)
from quorum.council.records import EXAMINE, Call, Run, RunSpec
from quorum.council.roles import rotated
from quorum.council.rows.matrix import Row
from quorum.council.rows.standing import by_votes
from quorum.council.run.votes import tally
from quorum.council.stage import Question, Stage
from quorum.council.verdict import bench_of
from quorum.material.diff.split import byte_size
from quorum.material.model import Diffs, FileDiff
from quorum.seats.model import Request, Seat

# These are the numbers that users know the exchanges by. Later ones happen only on request.
OPENING, REPLY = 2, 3


class Examine(Stage):
    name = EXAMINE
    reply = Ballot
    is_optional = True

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        rows = [
            seen for row in run.matrix.rows if (seen := row.for_seats()) and _is_open(run, seen)
        ]
        # A seat that could not review is no fit examiner.
        seats = [s for s in run.spec.seats if run.has_answered(s.name) or not run.spec.part_count]
        for exchange in range(OPENING, max(run.spec.options.last_round, REPLY) + 1):
            questions = [
                question
                for seat in seats
                if (due := _due_rows(run, seat, rows, exchange))
                for question in _questions(run, diffs, seat, due, exchange)
            ]
            if questions:
                return questions
        return []

    async def ask(self, run: Run, request: Request, call: Call) -> None:
        try:
            await super().ask(run, request, call)
        except SeatError as error:
            replies = request.progress.unreadable
            if error.code != "malformed" or request.seat.adapter != "command" or not replies:
                raise
            # A simple program can only review, whatever it is asked. Any other reply fails here.
            reviews = [parse_reply(reply, Review).with_objection() for reply in replies]
            if any(review.conclusion == "could-not-review" for review in reviews):
                raise
            call.reply = max(reviews, key=lambda review: len(review.findings)).model_dump()
            replies.clear()

    def absorb(self, run: Run, calls: Sequence[Call]) -> None:
        tally(run, calls)


def _is_open(run: Run, row: Row) -> bool:
    spec = run.spec
    if row.dismissed or row.is_dormant or row.set_aside == "out-of-scope":
        return False
    if row.challenge:
        return True
    if row.proof and row.proof.rerun and row.is_proved:
        return False
    if row.carried and row.serious and not row.raisers:
        return row.carried.due or bool(row.carried.votes and spec.options.last_round >= OPENING)
    if row.carried and row.serious and row.carried.due:
        return True
    is_wanted = row.serious or spec.options.extended or not spec.workflow.judges
    return bool(row.raisers) and is_wanted and row.counts and spec.options.last_round >= OPENING


def _due_rows(run: Run, seat: Seat, rows: Sequence[Row], exchange: int) -> list[Row]:
    asked, bench = run.asked(seat.name, EXAMINE), bench_of(run)

    def is_due(row: Row) -> bool:
        supports = seat.name in row.supporters
        last = next((vote for vote in row.votes if vote.seat == seat.name), None)
        is_current = last and (last.vote != "refute" or last.saw in (None, row.wording))
        if last and (last.only_reviews or (is_current and last.round >= exchange)):
            return False
        if exchange == OPENING:
            return not supports or bool(row.challenge) or (row.is_unshown and row.serious)
        if row.challenge or not row.voters("refute"):
            return False
        return exchange <= run.spec.options.last_round or (supports and not by_votes(row, bench))

    return [row for row in rows if _cover(row, exchange) not in asked and is_due(row)]


def _cover(row: Row, exchange: int) -> str:
    return f"{row.id} {exchange} {row.wording}"


def _questions(
    run: Run, diffs: Diffs, seat: Seat, rows: list[Row], exchange: int
) -> Iterator[Question]:
    spec, redact = run.spec, redactor(run)
    # Order sways a judge, so each seat gets its own. It is seeded so that answers can be reused.
    shuffler = random.Random(f"{spec.material.receipt.digest}:{seat.name}:{exchange}")
    shuffler.shuffle(rows)
    claims = {row.id: _claim(row, exchange, shuffler, redact) for row in rows}

    def prompt(batch: Sequence[Row], diff: str, spec: RunSpec = spec) -> str:
        return prompts.render(
            "examine",
            spec,
            _stance(spec, seat, exchange),
            claims=[(row.id, claims[row.id]) for row in batch],
            diff=diff,
            reasons=exchange > OPENING,
            proofs=any(row.is_proved or row.is_unshown for row in batch),
            earlier=any(map(_may_be_fixed, batch)),
            checks_fixes=all(map(_may_be_fixed, batch)),
            several_wordings=any(len(row.claims) > 1 for row in batch),
            dismissals=any(row.challenge for row in batch),
        )

    room = room_for(seat, prompt(rows[:1], ""))
    for batch in _batches(rows, claims, room // 2):
        left = room - sum(byte_size(claims[row.id]) for row in batch)
        shown = fitting(_changes(spec, diffs, batch), left)
        covers, essence = [_cover(r, exchange) for r in batch], prompt(batch, shown, spec.unnamed)
        yield Question(seat, covers, prompt(batch, shown), exchange, essence)


def _may_be_fixed(row: Row) -> bool:
    return bool(row.carried and row.carried.changed and not row.raisers)


def _claim(row: Row, exchange: int, shuffler: random.Random, redact: Callable[[str], str]) -> str:
    text = row_text(row, redact) + proof_text(row, redact) + dismissal_text(row, redact)
    return text + reasons_text(row, shuffler, redact) if exchange > OPENING else text


def _stance(spec: RunSpec, seat: Seat, exchange: int) -> str:
    first = spec.stances[seat.name]
    # A supporter replies in the stance in which it spoke.
    turns = min(exchange, max(spec.options.last_round, OPENING)) - OPENING + spec.workflow.divergent
    position = sorted(spec.stances).index(seat.name)
    return rotated(first, turns, position) if turns else first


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


def _changes(spec: RunSpec, diffs: Diffs, rows: Sequence[Row]) -> list[FileDiff]:
    """Return the edits that may have fixed earlier rows, and the changes that other rows cite."""
    earlier = [row.carried for row in rows if row.carried and (row.challenge or not row.raisers)]
    edits = [file for part in diffs.since for file in part] if earlier else []
    # A row that was supported before the previous review may have an older fix.
    is_current = all(each.digest == spec.previous_digest for each in earlier)
    if edits and is_current and len(earlier) == len(rows):
        return edits
    whole = cited_files(diffs.whole, rows)
    others = [f for part in diffs.whole for f in part if f not in whole] if not is_current else []
    return edits + [file for file in whole + others if file not in edits]
