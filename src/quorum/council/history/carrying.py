"""Brings the record's rows into a new review: rules 3 and 4 of docs/verdict.md."""

from collections.abc import Sequence
from functools import cache

from quorum.council import repository
from quorum.council.history.grounds import edits_since, still_holds, what_remains
from quorum.council.history.lineage import Present, Reviewed
from quorum.council.history.record import Entry
from quorum.council.rows.citations import CitationChecker
from quorum.council.rows.matrix import Carried, CastVote, Ground, Matrix, Row
from quorum.store.database import reading


class Carrier:
    def __init__(self, now: Present, checker: CitationChecker, entries: Sequence[Entry]) -> None:
        self._now, self._checker = now, checker
        self._entries = [(entry, now.continues(entry.reviewed)) for entry in entries]
        self._edits = cache(self._find_edits)
        self.continued = [entry.reviewed for entry, continues in self._entries if continues]

    def matrix(self) -> Matrix:
        """Return the matrix that the new run starts with."""
        versions: dict[str, list[tuple[Reviewed, Row, Carried]]] = {}
        for entry, continues in self._entries:
            for row in entry.rows:
                if row.carried and (continues or self._now.holds(row.carried.marks)):
                    versions.setdefault(row.key, []).append((entry.reviewed, row, row.carried))
        # A judgement of this very content beats a later one of other content.
        latest = [
            max(each, key=lambda v: (self._now.is_content(v[0].content), v[2].judged_at))
            for each in versions.values()
        ]
        inherited = [each for each in latest if not self._has_landed(*each)]
        sources = self.continued + [then for then, _, _ in inherited]
        matrix = Matrix(previous_run=sources[0].run_id if sources else None)
        for then in reversed(sources):
            matrix.last_number = max(matrix.last_number, then.last_number)
            matrix.our_ids |= then.our_ids
        rows: dict[str, Row] = {}
        for row in [self._carry(*each) for each in inherited]:
            # Reviews of different work may each have used this id.
            if row.id in rows:
                matrix.last_number += 1
                row.id = f"F{matrix.last_number}"
            rows[row.id] = row
        matrix.rows = sorted(rows.values(), key=lambda row: row.number)
        return matrix

    def _has_landed(self, then: Reviewed, row: Row, carried: Carried) -> bool:
        now, path, code = self._now, row.lead.path, carried.code
        is_pushed = now.run.spec.options.publishes and now.is_content(then.content)
        if is_pushed or then.base == now.reviewed.base or not now.has_landed(carried.marks):
            return False
        if not (path and code) or code.removed:
            return True
        # The base may hold a twin of the cited lines, which only their neighbours tell apart.
        found = self._checker.find_again(path, code)
        return found is not None and found[1].anchor == code.anchor

    def _carry(self, then: Reviewed, old: Row, before: Carried) -> Row:
        now, path, code = self._now, old.lead.path, before.code
        options, is_same = now.run.spec.options, now.is_content(then.content)
        is_shown = now.shows(path)
        found = self._checker.find_again(path, code) if path and code and is_shown else None
        carried = before.model_copy(update={"code": found[1] if found else code})
        carried.code_changed = bool(code and not found) if is_shown else before.code_changed
        # Another `--path` gives another snapshot of the same code.
        is_comparable = then.paths == now.reviewed.paths or carried.code_changed
        carried.changed = is_comparable and not now.is_content(before.digest)

        is_back = before.code_changed and not carried.code_changed
        is_undone = is_back or not all(still_holds(ground, now) for ground in before.grounds)
        if before.rest in ("dismissed", "out-of-scope") or is_undone:
            # Both of those ways are looked up anew, since a person can take them back.
            carried.rest = None
        if not (is_same or carried.rest or before.rest == "dismissed") and old.serious:
            remains = [each for ground in before.grounds for each in what_remains(ground, now)]
            edits = remains + self._edits(then.run_id)
            carried.grounds = list({(each.path, each.lines): each for each in edits}.values())
        if not old.serious and not is_same and is_shown:
            is_edited = any(each.path == path for each in self._edits(then.run_id) if not code)
            carried.code_changed |= is_edited

        with reading() as db:
            decision = repository.decisions_in_force(db, then.run_id).get(old.id)
            is_named = repository.may_reuse(db, now.run, then.run_id)
        if decision:
            carried.accepted = decision.decision == "accept"
            carried.rest = None if carried.accepted else carried.rest
        is_repeat = is_same and then.terms == now.reviewed.terms and not options.fresh
        carried.votes = [self._vote(v, then, is_named) for v in before.votes if is_repeat]
        carried.due = is_shown and (before.due or not is_repeat or not before.votes)
        is_unheard = is_repeat or all(vote.round == 1 for vote in before.votes)
        carried.challenged = before.challenged and is_unheard
        carried.was_dismissed = before.rest == "dismissed"

        place: dict[str, object] = {}
        if found:
            place = {"path": found[0], "line": found[1].line, "code": found[1]}
        elif carried.code_changed:
            place = {"line": None, "code": None, "citation": "none"}
        scope = now.material.scope
        if not scope or scope.edited or then.scope != now.reviewed.scope:
            place["out_of_scope"] = False
        members = [member.model_copy(update=place) for member in old.members]
        row = Row(id=old.id, key=old.key, members=members, status="still-open", carried=carried)
        if (proof := old.proof) and is_same:
            # A broken proof is tried afresh, since the user may have installed what it lacked.
            row.proof = None if proof.status == "broken" or options.fresh else proof
        elif proof and options.prove and (proof.sees_defect or proof.rerun):
            row.proof = proof.model_copy(update={"rerun": False})
        return row

    def _vote(self, vote: CastVote, then: Reviewed, is_named: bool) -> CastVote:
        if then.seats.get(vote.seat, "") != self._now.reviewed.seats.get(vote.seat):
            # The vote still counts, but it does not speak for a seat that has its name now.
            return vote.model_copy(update={"seat": f"({vote.seat.strip('()')})", "hidden": True})
        return vote.model_copy(update={"hidden": vote.hidden or not is_named})

    def _find_edits(self, run_id: str) -> list[Ground]:
        then = next(each.reviewed for each, _ in self._entries if each.reviewed.run_id == run_id)
        with reading() as db:
            texts = repository.load_changed_files(db, run_id)
        return edits_since(then, texts, self._now)
