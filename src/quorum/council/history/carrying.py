"""Brings the rows of a line's previous reviews into a new one, and checks their citations again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from quorum.council.anonymity import redactor
from quorum.council.history.dismissals import apply_dismissals, dismissed_in_thread
from quorum.council.history.previous_review import PreviousReview
from quorum.council.history.recovery import as_row, repeats, still_to_take_in
from quorum.council.proof_model import Proof
from quorum.council.records import Run
from quorum.council.recovered import RecoveredRow
from quorum.council.repository import decisions_in_force
from quorum.council.rows.citations import CitationChecker
from quorum.council.rows.matrix import (
    EARLIER,
    EARLIER_HOST,
    HOST,
    PERSON,
    PRODUCT,
    Carried,
    Decision,
    Dismissal,
    Matrix,
    Member,
    Row,
    carries_over,
)
from quorum.material.documents import is_under
from quorum.store.database import reading

MOST_MEMBERS = 3
_OWN_WORDS = ("detail", "fix", "quote")
_EARLIER_SEATS = {HOST: EARLIER_HOST, EARLIER_HOST: EARLIER_HOST, PRODUCT: PRODUCT}


@dataclass(frozen=True)
class _Source:
    """The run that a row comes from."""

    run_id: str
    digest: str
    redact: Callable[[str], str]
    decisions: dict[str, Decision]

    @classmethod
    def of(cls, review: PreviousReview) -> Self:
        run = review.run
        return cls(run.id, run.spec.material.receipt.digest, redactor(run), review.decisions)


@dataclass(frozen=True)
class Carrier:
    run: Run
    checker: CitationChecker
    changed_files: set[str]
    """The files that have changed since the previous review."""

    def matrix(self, reviews: Sequence[PreviousReview], posted: Sequence[RecoveredRow]) -> Matrix:
        """Return the matrix that the new run starts with."""
        matrix = Matrix(previous_run=reviews[0].run.id if reviews else posted[-1].run_id)
        carried: list[Row] = []
        for review in reviews:
            source, earlier = _Source.of(review), review.run.matrix
            carried += [self._carry(source, old) for old in earlier.rows + earlier.set_aside]
            for old in earlier.closed_before + [row for row in earlier.closed if row.blocks]:
                if self._is_back(old, row := self._carry(source, old)):
                    carried.append(row)
                elif old not in matrix.closed_before:
                    matrix.closed_before.append(old)
        numbers = [row.number for row in carried] + [int(row.id[1:]) for row in posted]
        matrix.last_number = max(numbers + [each.run.matrix.last_number for each in reviews])
        rows: dict[str, Row] = {}

        def keep(row: Row) -> None:
            if row.id in rows:
                matrix.last_number += 1
                row.id = f"F{matrix.last_number}"
            rows[row.id] = row

        for row in carried:
            # Reviews that overlapped may each have used this id, or carried the same row.
            twin = rows.get(row.id)
            if not twin or (twin.lead.title, twin.blocks) != (row.lead.title, row.blocks):
                keep(row)
        # Of a row that was posted twice, the form that is harder to close is kept.
        for row in sorted(self._recover(posted), key=lambda r: (not r.blocks, not r.lead.code)):
            if not any(repeats(row, kept) for kept in rows.values()):
                keep(row)
        with reading() as db:
            apply_dismissals(db, self.run, [row for row in rows.values() if not row.dismissed])
        for row in sorted(rows.values(), key=lambda row: row.number):
            # The product raises its own rows afresh in every review.
            if (row.counts and row.lead.seat != PRODUCT) or (row.refuted and not row.dismissed):
                matrix.rows.append(row)
            elif row.carried and not row.carried.code_changed:
                matrix.set_aside.append(row)
        return matrix

    def _is_back(self, closed: Row, now: Row) -> bool:
        """Say whether a closed blocker's code has returned, or the whole state that it blocked."""
        if not (closed.carried and now.carried):
            return False
        is_same_state = closed.carried.digest == self.run.spec.material.receipt.digest
        return is_same_state or (closed.carried.code_changed and not now.carried.code_changed)

    def _recover(self, posted: Sequence[RecoveredRow]) -> Iterator[Row]:
        """Carry the rows that only the pull request's comments know, the newest first."""
        redact = redactor(self.run)
        for each in reversed(still_to_take_in(posted, self.run.spec.taken_in)):
            row = self._carry(_Source(each.run_id, each.digest, redact, {}), as_row(each))
            # A comment can be forged, so its word that a row is closed needs the code to agree.
            if not (each.reported_closed and row.carried and row.carried.code_changed):
                yield row

    def _carry(self, source: _Source, old: Row) -> Row:
        before, decision, redact = old.carried, source.decisions.get(old.id), source.redact
        inherited = before if before and not old.raisers else None
        path, code = old.lead.path, inherited.code if inherited else old.lead.code
        visible = self._is_visible(path) and old.lead.seat != PRODUCT
        found = self.checker.find_again(path, code) if path and code and visible else None
        code_changed = bool(code and not found) if visible else bool(before and before.code_changed)
        accepted = decision.decision == "accept" if decision else bool(before and before.accepted)
        digest = inherited.digest if inherited and not old.votes else source.digest

        def carried_member(member: Member) -> Member:
            # The earlier run may show names, so its letters and words would unmask this one's.
            said = {name: redact(getattr(member, name) or "") or None for name in _OWN_WORDS}
            said["seat"] = _EARLIER_SEATS.get(member.seat, EARLIER)
            place: dict[str, object] = {}
            if found:
                place = {"path": found[0], "line": found[1].line, "code": found[1]}
                place |= {"citation": "verified"} if member.citation == "none" else {}
            elif code_changed:
                place = {"line": None, "code": None, "citation": "none"}
            return member.model_copy(update=said | place | {"title": redact(member.title)})

        refutations = [redact(cast.reason) for cast in old.votes if cast.vote == "refute"]
        if before and before.state == "refuted" and old.refuted and not refutations:
            refutations = before.refutations
        carried = Carried(
            run_id=source.run_id,
            state=_state(old, accepted),
            support=max(old.support, before.support if before else 0),
            accepted=accepted,
            refutations=inherited.refutations if inherited else sorted(refutations),
            code=found[1] if found else code,
            code_changed=code_changed,
            file_changed=path in self.changed_files,
            digest=digest,
            due=visible and digest != self.run.spec.material.receipt.digest,
        )
        members = [carried_member(member) for member in _distinct(old)]
        dismissed = self._dismissal(source, old)
        if not dismissed and not accepted:
            dismissed = dismissed_in_thread(self.run, old, digest)
        row = Row(
            id=old.id, members=members, status="still-open", carried=carried, dismissed=dismissed
        )
        if old.proof and self._keeps(old.proof, is_due=carried.due):
            row.proof = old.proof.rewritten(redact).model_copy(update={"rerun": False})
        return row

    def _keeps(self, proof: Proof, *, is_due: bool) -> bool:
        """A proof speaks of the code that it ran on, so on other code it must be run again."""
        if not is_due:
            # A broken one is tried afresh, since the user may have installed what it lacked.
            return proof.status != "broken"
        # One that saw the defect before outlasts an edit that kept it from running.
        has_seen_it = proof.sees_defect or (proof.rerun and proof.status == "broken")
        return has_seen_it and self.run.spec.options.prove

    def _dismissal(self, source: _Source, old: Row) -> Dismissal | None:
        if made := source.decisions.get(old.id):
            by_host = not self.run.spec.options.only_persons_dismiss and (
                carries_over(made.by, old.severity) or old.for_seats() is None
            )
            if made.decision == "dismiss" and (made.by == PERSON or by_host):
                return Dismissal(by=made.by, reason=made.reason, run_id=source.run_id, row=old.id)
            if made.decision == "accept":
                return None
        if earlier := old.dismissed:
            with reading() as db:
                made = decisions_in_force(db, earlier.run_id).get(earlier.row)
            return earlier if made and made.decision == "dismiss" else None
        return None

    def _is_visible(self, path: str | None) -> bool:
        """Say whether the seats can see the file. One that is left out has not been fixed."""
        receipt = self.run.spec.material.receipt
        if path is None or path in receipt.files:
            return True
        is_selected = not receipt.paths or is_under(path, tuple(receipt.paths))
        return is_selected and all(omission.path != path for omission in receipt.omitted)


def _state(old: Row, accepted: bool) -> Literal["blocking", "unverified", "refuted", "open"]:
    # A dismissal is looked up apart, since it can be undone.
    row = old.model_copy(update={"dismissed": None})
    if row.blocks or (accepted and row.serious):
        return "blocking"
    if row.unverified:
        return "unverified"
    return "refuted" if row.refuted and not accepted else "open"


def _distinct(row: Row) -> list[Member]:
    """Keep the row's best words, its most serious ones, and a seat's if a seat has raised it."""
    seen = row.for_seats()
    members = [row.lead, row.most_serious, *([seen.most_serious] if seen else [])]
    members += [member for member in row.members if member.serious]
    distinct: dict[object, Member] = {}
    for each in members:
        distinct.setdefault((each.title, _EARLIER_SEATS.get(each.seat), each.severity), each)
    return list(distinct.values())[:MOST_MEMBERS]
