"""Brings the record's rows into a new review: rules 3 and 4 of docs/verdict.md."""

from collections.abc import Sequence
from functools import cache

from quorum.council import repository
from quorum.council.history.grounds import edits_since, still_holds, what_remains
from quorum.council.history.lineage import Present, Reviewed
from quorum.council.history.record import RecordEntry
from quorum.council.rows.citations import CitationChecker
from quorum.council.rows.matrix import Carried, CastVote, Ground, Matrix, Row
from quorum.git.former_commits import is_ancestor
from quorum.store.database import reading

_Version = tuple[Reviewed, Row, Carried]


class Carrier:
    def __init__(
        self, now: Present, checker: CitationChecker, entries: Sequence[RecordEntry]
    ) -> None:
        self._now, self._checker = now, checker
        self._entries = [(entry, now.continues(entry.reviewed)) for entry in entries]
        self._edits = cache(self._find_edits)
        self.continued = [entry.reviewed for entry, continues in self._entries if continues]
        with reading() as db:
            self._accepted = repository.acceptances(db, now.material.project.key)

    def matrix(self) -> Matrix:
        """Return the matrix that the new run starts with."""
        versions: dict[str, list[_Version]] = {}
        for entry, continues in self._entries:
            for row in entry.rows:
                if row.carried and (continues or self._now.holds(row.carried.marks)):
                    versions.setdefault(row.key, []).append((entry.reviewed, row, row.carried))
        latest = map(self._in_force, versions.values())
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

    def _in_force(self, versions: list[_Version]) -> _Version:
        """A judgement of this very content beats later ones, if it saw each claim that is open."""
        _, row, carried = latest = max(versions, key=lambda v: v[2].judged_at)
        claims = set(row.claims) if row.serious and not carried.rest else set()
        same = (v for v in versions if self._now.is_content(v[0].content))
        informed = (v for v in same if claims.issubset(v[1].claims))
        return max(informed, key=lambda v: v[2].judged_at, default=latest)

    def _has_landed(self, then: Reviewed, row: Row, carried: Carried) -> bool:
        now, path, code = self._now, row.lead.path, carried.code
        is_pushed = now.run.spec.options.publishes and now.is_content(then.content)
        if is_pushed or then.base in now.bases or not now.has_landed(carried.marks):
            return False
        if not (path and code):
            return True
        if code.removed:
            # The lines are just as absent when the base has only reworded them.
            is_merged = not then.uncommitted and is_ancestor(now.git, then.head, now.reviewed.base)
            return is_merged or path not in now.reviewed.files
        # The base may hold a twin of the cited lines, which only their neighbours tell apart.
        found = self._checker.find_again(path, code)
        return found is not None and found[1].anchor == code.anchor

    def _carry(self, then: Reviewed, old: Row, before: Carried) -> Row:
        now, carried = self._now, before.model_copy()
        is_same, options = now.is_content(then.content), now.run.spec.options
        update = self._find_code(then, old, carried)
        self._check_grounds(then, old, before, carried)
        self._recall_votes(then, old, carried)
        scope = now.material.scope
        if not scope or scope.edited or then.scope != now.reviewed.scope:
            update["out_of_scope"] = False
        members = [member.model_copy(update=update) for member in old.members]
        row = Row(id=old.id, key=old.key, members=members, status="still-open", carried=carried)
        if (proof := old.proof) and is_same:
            # A broken proof is tried afresh, since the user may have installed what it lacked.
            row.proof = None if proof.status == "broken" or options.fresh else proof
        elif proof and options.prove and (proof.sees_defect or proof.rerun):
            row.proof = proof.model_copy(update={"rerun": False})
        return row

    def _find_code(self, then: Reviewed, old: Row, carried: Carried) -> dict[str, object]:
        """Note what has changed, and return the place that the row's members now have."""
        now, path, code, found = self._now, old.lead.path, carried.code, None
        if path and code and now.shows(path):
            found = self._checker.find_again(path, code)
            carried.code, carried.code_changed = found[1] if found else code, not found
        elif not (old.serious or now.is_content(then.content)) and now.shows(path):
            carried.code_changed |= any(each.path == path for each in self._edits(then.run_id))
        # Another `--path` gives another snapshot of the same code.
        is_comparable = then.paths == now.reviewed.paths or carried.code_changed
        carried.changed = is_comparable and not now.is_content(carried.digest)
        if found:
            return {"path": found[0], "line": found[1].line, "code": found[1]}
        return {"line": None, "code": None, "citation": "none"} if carried.code_changed else {}

    def _check_grounds(self, then: Reviewed, old: Row, before: Carried, carried: Carried) -> None:
        """Reopen a row whose judgement has lost its grounds, and add the edits to an open one's."""
        now, carried.was_dismissed = self._now, before.rest == "dismissed"
        is_back = before.code_changed and not carried.code_changed
        is_undone = is_back or not all(still_holds(ground, now) for ground in before.grounds)
        carried.accepted = self._accepted.get(old.key, before.accepted)
        is_overruled = carried.accepted and before.rest != ("fixed" if old.serious else "gone")
        # A dismissal and a scope are looked up anew, since a person can take either back.
        if is_undone or is_overruled or before.rest in ("dismissed", "out-of-scope"):
            carried.rest = None
        if old.serious and not now.is_content(then.content):
            kept = before.later_edits if carried.rest else before.grounds + before.later_edits
            edits = [each for ground in kept for each in what_remains(ground, now)]
            edits = list({(e.path, e.lines): e for e in edits + self._edits(then.run_id)}.values())
            carried.grounds = before.grounds if carried.rest else edits
            carried.later_edits = edits if carried.rest else []

    def _recall_votes(self, then: Reviewed, old: Row, carried: Carried) -> None:
        """Keep the votes if the same question is put about the same content."""
        now, votes = self._now, carried.votes
        with reading() as db:
            is_named = repository.may_reuse(db, now.run, then.run_id)
        is_same = now.is_content(then.content) and then.terms == now.reviewed.terms
        is_repeat = is_same and not now.run.spec.options.fresh
        carried.votes = [self._vote(vote, then, is_named) for vote in votes if is_repeat]
        carried.due = now.shows(old.lead.path) and (carried.due or not carried.votes)
        is_pending = not carried.code_changed and all(vote.round == 1 for vote in votes)
        carried.challenged &= is_repeat or is_pending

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
