"""Works out who is asked for which proofs, and which scripts are still to be run. It is pure."""

from collections.abc import Iterator
from typing import NamedTuple

from quorum.council import prompts
from quorum.council.anonymity import redactor
from quorum.council.claims import cited_diff, proof_text, row_text
from quorum.council.proof_model import Proof, Proofs, Script
from quorum.council.records import PROVE, Run
from quorum.council.rows.matrix import Row
from quorum.council.stage import Question
from quorum.material.model import Diffs

MOST_PROOFS = 10


class DueScript(NamedTuple):
    script: Script | Proof
    call_id: int | None
    """It is None for a script of an earlier review."""


def proof_questions(run: Run, diffs: Diffs, interpreters: list[str]) -> list[Question]:
    first = _questions(run, diffs, interpreters, again=False)
    return first or _questions(run, diffs, interpreters, again=True)


def _questions(run: Run, diffs: Diffs, interpreters: list[str], *, again: bool) -> list[Question]:
    """Ask one raiser of each row for its proof or, with `again`, to fix a broken one."""
    rows = [row for row in run.matrix.rows if row.counts and _provers(row)]
    rows = sorted(rows, key=lambda row: row.rank)[:MOST_PROOFS]
    redact, questions = redactor(run), []
    for seat in run.spec.seats:
        due = [
            seen
            for row in rows
            if _next_prover(run, row, again) == seat.name
            if _lacks_proof(row, again) and (seen := row.for_seats())
        ]
        if due:
            claims = [
                (row.id, row_text(row, redact) + proof_text(row, str, even_broken=again))
                for row in due
            ]
            prompt, essence = (
                prompts.render(
                    "prove",
                    spec,
                    run.spec.stances[seat.name],
                    claims=claims,
                    diff=cited_diff(diffs, seat, due),
                    interpreters=interpreters,
                    again=again,
                )
                for spec in (run.spec, run.spec.unnamed)
            )
            questions.append(
                Question(seat, [_cover(row, again) for row in due], prompt, 0, essence)
            )
    return questions


def due_scripts(run: Run) -> Iterator[tuple[Row, DueScript]]:
    """Yield each row whose newest script has not been run on this material."""
    written: dict[str, DueScript] = {}
    for call in run.calls_of(PROVE):
        for script in reply.proofs if (reply := call.said(Proofs)) else ():
            if (row_id := script.row.strip().upper()) in call.row_ids:
                written[row_id] = DueScript(script, call.id)
    for row in run.matrix.rows:
        proof, due = row.proof, written.get(row.id)
        if due and due.call_id != row.proof_call:
            yield row, due
        elif not due and proof and row.carried and row.carried.due and not proof.rerun:
            yield row, DueScript(proof, None)


def _next_prover(run: Run, row: Row, again: bool) -> str | None:
    """Choose who is asked now, if anybody. Another raiser is asked only after a failed call."""
    cover, provers = _cover(row, again), _provers(row)
    if any(cover in run.covered(seat, PROVE) for seat in provers):
        return None
    return next((seat for seat in provers if cover not in run.asked(seat, PROVE)), None)


def _provers(row: Row) -> list[str]:
    """List the script's writer, or else the seats that raised the row, best words first."""
    if row.prover:
        return [row.prover]
    seen = row.for_seats()
    raised = [member for member in seen.members if not member.is_earlier] if seen else []
    return [each.seat for each in sorted(raised, key=lambda each: (each.merit, each.seat))]


def _lacks_proof(row: Row, again: bool) -> bool:
    if again:
        return row.proof is not None and row.proof.status == "broken" and row.proof_call is not None
    return row.proof is None or (row.proof.rerun and row.proof.status == "broken")


def _cover(row: Row, again: bool) -> str:
    return f"{row.id} again" if again else row.id
