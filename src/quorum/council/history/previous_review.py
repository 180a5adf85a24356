"""Chooses the earlier review that a new one builds on, so that its seats get only what is new."""

from collections.abc import Sequence
from pathlib import Path

from quorum.council import repository
from quorum.council.history.lineage import Present, Reviewed
from quorum.council.records import Run, Since
from quorum.council.verdict import coverage_gaps, groups_answered, missing_quorum, parts_answered
from quorum.git.former_commits import is_ancestor
from quorum.material.diff.since import changed_since
from quorum.material.diff.split import PART_BYTES, byte_size, split
from quorum.material.model import Diff, Diffs
from quorum.store.database import reading

_MOST_TRIED = 5


def build_on(now: Present, continued: Sequence[Reviewed], snapshot: Path) -> Diffs:
    """Return the diffs, and make the review incremental if an earlier one vouches for the rest."""
    spec, material, receipt = now.run.spec, now.material, now.material.receipt
    nearest = sorted(continued, key=lambda then: not now.is_content(then.content))
    with reading() as db:
        ids = repository.stored(db, [then.run_id for then in nearest])[:_MOST_TRIED]
        runs = [repository.load_run(db, run_id) for run_id in ids]
    if not runs:
        return Diffs(material.parts)
    vouching = next((run for run in runs if _vouches(run, now)), None)
    previous = vouching or runs[0]
    then, since = previous.spec, []
    with reading() as db:
        diff = _in_view(repository.load_diffs(db, previous.id).whole, previous, now)
        texts = repository.load_changed_files(db, previous.id)
        is_reusable = repository.may_reuse(db, now.run, previous.id)
    if then.material.receipt.base == receipt.base or not vouching:
        since = changed_since(diff, texts, material, snapshot)
    diffs = Diffs(material.parts, split(since, PART_BYTES))
    spec.previous_digest = then.content
    # The very same questions get the very same answers, which then show in the report.
    is_repeat = (then.material.receipt.digest, then.roster_key) == (receipt.digest, spec.roster_key)
    if not vouching or (is_repeat and is_reusable and not then.since):
        return diffs
    # A seat without tools cannot look up what the edits break in the rest of the change.
    is_blind = any(call.lost_tools for call in previous.calls)
    if not since or not (is_blind or 2 * _size(diffs.since) > _size(diffs.whole)):
        files, count = sorted({file.path for file in since}), len(diffs.since)
        was_deep = bool(then.deep) and all(all(groups_answered(previous, s)) for s in then.stances)
        spec.since = Since(run_id=previous.id, files=files, part_count=count, was_deep=was_deep)
    return diffs


def _vouches(run: Run, now: Present) -> bool:
    then, spec, base = run.spec, now.run.spec, now.material.receipt.base
    if spec.options.fresh or spec.material.whole_project or then.terms != spec.terms:
        return False
    if missing_quorum(run) or coverage_gaps(run):
        return False
    read = {key for name, key in then.seat_keys.items() if all(parts_answered(run, name))}
    earlier, seats = then.material.receipt.base, set(spec.seat_keys.values())
    if not (spec.options.publishes and now.is_content(then.content)):
        return earlier == base and read == seats
    # A push may hold only the last commits of a change that a quorum of its seats has read.
    is_chosen = then.options.agents != spec.options.agents and not then.host
    is_read = len(read & seats) >= (len(seats) if is_chosen else spec.min_seats)
    return is_read and (earlier == base or is_ancestor(now.git, earlier, base))


def _in_view(diff: Diff, run: Run, now: Present) -> Diff:
    """Leave out the files that the new review may not show, or they would seem reverted."""
    then, receipt = run.spec.material.receipt, now.material.receipt
    hidden = {omission.path for omission in receipt.omitted}
    if (then.paths, then.only, then.excluded) != (receipt.paths, receipt.only, receipt.excluded):
        hidden |= set(then.files) - set(receipt.files)
    return [[file for file in part if file.path not in hidden] for part in diff]


def _size(diff: Diff) -> int:
    return sum(byte_size(file.text) for part in diff for file in part)
