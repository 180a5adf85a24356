"""The verdict of a run. Missing seats or unread code never come out as an approval."""

from quorum.core.replies.answers import MAX_FINDINGS
from quorum.core.replies.objections import ends_before_a_rating, holds_objection
from quorum.core.text import counted, display_name
from quorum.council.records import DEEP, EXAMINE, FIND, Call, Run, Verdict
from quorum.council.rows.matrix import Row
from quorum.council.rows.standing import Bench
from quorum.material.model import EXPECTED_OMISSIONS


def parts_answered(run: Run, seat: str) -> list[bool]:
    covered = run.covered(seat, FIND)
    return [
        all(run.spec.piece_id(part, piece) in covered for piece in range(pieces))
        for part, pieces in enumerate(run.spec.pieces[seat])
    ]


def groups_answered(run: Run, seat: str) -> list[bool]:
    """Say for each group of the deep pass, if there is one, whether the seat has answered it."""
    groups = run.spec.deep.piece_ids(seat) if run.spec.deep else []
    return list(map(run.covered(seat, DEEP).issuperset, groups))


def decide(run: Run) -> Verdict | None:
    rows = run.matrix.rows
    if run.spec.material.empty:
        return "nothing-to-review"
    if missing_quorum(run):
        return "incomplete"
    if not run.spec.workflow.judges:
        return None if run.state == "done" else "incomplete"
    if any(row.blocks and not went_unchecked(run, row) for row in rows):
        return "request-changes"
    if coverage_gaps(run) or unchecked_rows(run):
        return "incomplete"
    return "approve-with-fixes" if any(row.counts for row in rows) else "approve"


def missing_quorum(run: Run) -> list[str]:
    """Give a sentence for each part that too few seats answered, and one for the deep pass."""
    spec = run.spec
    answered = [parts_answered(run, seat.name) for seat in spec.seats]
    shortfalls = []
    for part in range(spec.part_count):
        if (count := sum(parts[part] for parts in answered)) < spec.min_seats:
            which = f" part {part + 1}" if spec.part_count > 1 else ""
            shortfalls.append(
                f"{counted(count, 'seat')} answered{which}, and a result needs {spec.min_seats}."
            )
    searched = zip(*(groups_answered(run, seat.name) for seat in spec.seats), strict=True)
    if spec.deep and (short := [count for count in map(sum, searched) if count < spec.min_seats]):
        total = len(spec.deep.groups)
        which = f" on {len(short)} of its {total} groups" if total > 1 else ""
        shortfalls.append(f"The deep pass lacks its quorum of {spec.min_seats}{which}.")
    return shortfalls


def coverage_gaps(run: Run) -> list[str]:
    """Give a sentence for each reason why the run cannot vouch for all of its material."""
    receipt, gaps = run.spec.material.receipt, []
    if not (receipt.complete or receipt.files):
        gaps.append("Nothing in the change could be sent to the seats; see the receipt.")
    elif not receipt.complete:
        unread = sum(omission.reason not in EXPECTED_OMISSIONS for omission in receipt.omitted)
        what = counted(unread, "file") if unread else "part of the change"
        gaps.append(f"No seat was shown {what}; see the receipt.")
    if any(call.findings_cut for call in run.calls):
        gaps.append(
            f"An answer was cut off at the limit of {MAX_FINDINGS} findings; narrow the change "
            "with `--path`."
        )
    if any(map(seems_to_object, run.unreadable)):
        gaps.append(
            "A reply that could not be read seems to hold a serious finding; "
            f"`quorum resume {run.id}` asks for it again."
        )
    opened, total = source_files_opened(run), len(run.spec.material.source_files)
    if opened is not None and opened < total:
        gaps.append(
            f"The seats opened {opened:,} of {counted(total, 'source file')}; review the project "
            "a folder at a time with `--path`."
        )
    if unseen := _lines_unseen(run):
        most = max(unseen, key=unseen.__getitem__)
        gaps.append(
            f"No seat saw {counted(sum(unseen.values()), 'line')} of the files that were opened, "
            f"most of them in {display_name(most)}; review less at a time with `--path`."
        )
    if run.state != "done":
        gaps.append(f"The run was {run.state} before it finished.")
    return gaps


def seems_to_object(call: Call) -> bool:
    """Say whether a reply that could not be read may hold what would have blocked."""
    return any(holds_objection(text) or ends_before_a_rating(text) for text in call.unreadable)


def bench_of(run: Run) -> Bench:
    is_complete = run.state == "done" and not missing_quorum(run)
    return Bench(is_complete, seats=len(run.spec.seats), min_seats=run.spec.min_seats)


def went_unchecked(run: Run, row: Row) -> bool:
    """Say whether a blocker's code has changed, and its examination did not come to an end."""
    if not (row.blocks and row.carried and row.carried.code_changed) or row.supporters:
        return False
    failed = (call for call in run.unanswered if call.stage == EXAMINE)
    return run.state != "done" or any(row.id in call.row_ids for call in failed)


def unchecked_rows(run: Run) -> list[str]:
    """Give a sentence if the code of earlier blockers changed and no examiner could look at it."""
    ids = [row.id for row in run.matrix.rows if went_unchecked(run, row)]
    return [f"No examiner could check whether the change fixes {', '.join(ids)}."] if ids else []


def source_files_opened(run: Run) -> int | None:
    """Count the source files that a seat opened in a review of `all`, or None if we cannot tell."""
    wanted = set(run.spec.material.source_files)
    calls = [call for call in run.calls_of(FIND) if call.state == "answered"]
    opened = wanted.intersection(path for call in calls for path in call.opened or ())
    unknown = any(call.opened is None for call in calls)
    return None if not wanted or (unknown and opened != wanted) else len(opened)


def _lines_unseen(run: Run) -> dict[str, int]:
    """Count the lines of each opened file that none of the seats that opened it was shown."""
    unseen: dict[str, set[int]] = {}
    for call in (call for call in run.calls_of(FIND) if call.state == "answered"):
        for path, stretches in call.unseen.items():
            lines = {number for first, last in stretches for number in range(first, last + 1)}
            unseen[path] = unseen.get(path, lines) & lines
    return {path: len(lines) for path, lines in unseen.items() if lines}
