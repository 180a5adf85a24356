"""Says what to do after a report: a command for a person, or a call for a host."""

from quorum.core.text import one_line
from quorum.council.view.result import Result, ShownRow
from quorum.report import wording


def for_shell(result: Result) -> str:
    run = result.run_id
    blocking = list(filter(wording.still_blocks, result.rows))
    if result.state == "running":
        return f"Next: quorum wait {run}"
    if result.gate == "closed":
        return f"Next, if its host has abandoned it: quorum reveal {run}"
    if result.state != "done" or (result.verdict == "incomplete" and result.resumable):
        return f"Next: quorum resume {run}"
    if blocking:
        # A row on which the seats disagree is the likeliest to be wrong.
        doubted = max(blocking, key=lambda row: row.disputed).id
        dismiss = f"quorum resolve {run} {doubted} --dismiss --reason WHY"
        return f"Next: {_cure(result, blocking)}\nIf a row is wrong: {dismiss}"
    if any(row.blocks for row in result.rows):
        return "Next: ask again. The dismissals count from then on."
    if any(seat.unreadable for seat in result.seats):
        return f"Next: quorum show {run} --raw"
    if result.pull_request and result.verdict != "nothing-to-review":
        return f"Next: quorum post-review {run}"
    if wording.judges(result) and (counting := [row.id for row in result.rows if row.counts]):
        return f"Next: quorum show {run} --row {counting[0]}"
    return ""


def _cure(result: Result, blocking: list[ShownRow]) -> str:
    patchable = {row.id for row in blocking if result.workflow == "review" and not row.is_ours}
    statuses = [patch.status for patch in result.patches if patch.row in patchable]
    if len(statuses) < len(patchable):
        return f"quorum fix {result.run_id}"
    if patchable and "fails" not in statuses:
        return f"quorum fix {result.run_id} --apply"
    return f"fix {one_line(', '.join(row.id for row in blocking), 30)} and ask again."


def for_host(result: Result) -> str:
    steps = []
    if any(seat.error and seat.error.code == "capped" for seat in result.seats):
        steps.append(f"Only the user can lift the cost cap, with `quorum resume {result.run_id}`.")
    elif result.resumable:
        steps.append(f'q_start(resume="{result.run_id}") asks only for the missing answers.')
    if result.gate == "anonymous" and wording.judges(result) and result.rows:
        steps.append(
            "Next: check the blocking and single-vote rows against the code, then call q_resolve "
            "with a decision for each. It tells you who each letter was."
        )
    elif result.gate == "anonymous" and wording.answered(result):
        steps.append("Next: form your view, then call q_resolve to learn who each letter was.")
    if result.workflow == "review" and any(row.blocks for row in result.rows):
        steps.append("After a fix, the same q_start checks it: open rows carry forward.")
    return " ".join(steps)
