"""The stage in which raisers write patches. It follows a finished review, and decides nothing."""

from collections.abc import Iterator, Mapping, Sequence

from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick, run_slow
from quorum.council import prompts
from quorum.council.anonymity import redactor
from quorum.council.claims import PROOF_CHARACTERS, cited_diff, proof_text, row_text
from quorum.council.fixes.diff import Changes
from quorum.council.fixes.edits import read_proposal
from quorum.council.fixes.files import Unusable
from quorum.council.fixes.stored import StoredPatch, save_patch
from quorum.council.fixes.trial import Trial
from quorum.council.patch_model import Patch, Patches, Proposal
from quorum.council.records import FIND, FIX, Run
from quorum.council.rows.matrix import Row
from quorum.council.stage import Question, Stage
from quorum.material.model import Diffs

MOST_ROWS_A_CALL = 10


class Fix(Stage):
    name = FIX
    reply = Patches

    def __init__(
        self, rows: Sequence[Row], stored: Mapping[str, StoredPatch], trial: Trial
    ) -> None:
        self._rows, self._stored, self._trial = rows, dict(stored), trial
        self._tested: set[tuple[str, int]] = set()

    async def prepare(self, run: Run, diffs: Diffs, settings: Settings) -> bool:
        for row in self._rows:
            if due := due_test(run, row, self._stored.get(row.id)):
                proposal, call_id = due
                if (row.id, call_id) not in self._tested:
                    self._tested.add((row.id, call_id))
                    self._stored[row.id] = await self._test(row, proposal, call_id)
                    await run_quick(save_patch, run.id, self._stored[row.id])
        return False

    async def _test(self, row: Row, proposal: Proposal, call_id: int) -> StoredPatch:
        bench, changes = self._trial.bench, Changes()
        try:
            edits, files = await run_slow(read_proposal, proposal, bench.read)
        except Unusable as refusal:
            refused = Patch(row=row.id, status="fails", reason=f"{refusal.cause}.")
            return StoredPatch(patch=refused, call_id=call_id)
        changes.add(row.id, edits, files)
        judged = await self._trial.judge(changes, row.proof)
        patch = Patch(row=row.id, diff=changes.as_text(), edits=edits, **judged._asdict())
        return StoredPatch(patch=patch, call_id=call_id, files=files)

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        owed: dict[str, list[tuple[Row, str]]] = {}
        for row in self._rows:
            if cover := due_cover(run, row, self._stored.get(row.id)):
                untried = (name for name in _writers(run, row) if cover not in run.asked(name, FIX))
                if writer := next(untried, None):
                    owed.setdefault(writer, []).append((row, cover))
        questions = []
        for seat in (seat for seat in run.spec.seats if seat.name in owed):
            rows, covers = zip(*owed[seat.name][:MOST_ROWS_A_CALL], strict=True)
            claims = [(row.id, self._claim(run, row)) for row in rows]
            diff, stance = cited_diff(diffs, seat, rows), run.spec.stances[seat.name]
            prompt, essence = (
                prompts.render("fix", spec, stance, claims=claims, diff=diff)
                for spec in (run.spec, run.spec.unnamed)
            )
            questions.append(Question(seat, list(covers), prompt, 0, essence))
        return questions

    def _claim(self, run: Run, row: Row) -> str:
        redact, seen = redactor(run), row.for_seats() or row
        lines = [row_text(seen, redact) + proof_text(seen, redact)]
        if stored := self._stored.get(row.id):
            proposal, _ = list(_proposals(run, row))[-1]
            tried = stored.patch.diff or proposal.model_dump_json(include={"edits"})
            lines += ["This patch did not work:", tried[:PROOF_CHARACTERS], stored.patch.reason]
            lines += ["It printed:", stored.patch.output] if stored.patch.output else []
        return "\n".join(lines)


def due_test(run: Run, row: Row, stored: StoredPatch | None) -> tuple[Proposal, int] | None:
    """Return the row's newest proposal, and its call, unless its stored result stands."""
    if not (proposals := list(_proposals(run, row))):
        return None
    if stored is None or stored.call_id != proposals[-1][1]:
        return proposals[-1]
    # A test costs no call, and the user may have mended the sandbox, a dependency or the check.
    stands = stored.patch.status == ("cures" if row.is_proved else "untested")
    return None if stands else proposals[-1]


def due_cover(run: Run, row: Row, stored: StoredPatch | None) -> str | None:
    """Name the question about this row that no seat has answered, if there is one."""
    cover = f"{row.id} again" if stored and stored.patch.status == "fails" else row.id
    return None if any(cover in run.covered(seat.name, FIX) for seat in run.spec.seats) else cover


def _proposals(run: Run, row: Row) -> Iterator[tuple[Proposal, int]]:
    for call in run.calls_of(FIX):
        if row.id in call.row_ids and (reply := call.said(Patches)):
            own = (each for each in reply.patches if each.row.strip().upper() == row.id)
            if edits := [edit for each in own for edit in each.edits]:
                yield Proposal(row=row.id, edits=edits), call.id


def _writers(run: Run, row: Row) -> list[str]:
    """List who may be asked, best first. The next is asked only if a call fails."""
    answered = [seat.name for seat in run.spec.seats if run.covered(seat.name, FIND)]
    supporters = [row.prover, *(each.seat for each in row.members), *sorted(row.voters("confirm"))]
    return [name for name in dict.fromkeys(supporters) if name and name in answered] or answered
