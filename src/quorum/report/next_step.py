"""Says what to do after a report: a command for a person, or a call for a host."""

from quorum.core.text import one_line
from quorum.council.view.result import Result
from quorum.report import wording


def for_shell(result: Result) -> str:
    run = result.run_id
    blocking = [row.id for row in result.rows if row.blocks]
    if result.state == "running":
        return f"Next: quorum wait {run}"
    if result.gate == "closed":
        return f"Next, if its host has abandoned it: quorum reveal {run}"
    if result.state != "done" or (result.verdict == "incomplete" and result.resumable):
        return f"Next: quorum resume {run}"
    if blocking:
        return (
            f"Next: fix {one_line(', '.join(blocking), 30)} and ask again. If a row is wrong:\n"
            f"quorum resolve {run} {blocking[0]} --dismiss --reason WHY"
        )
    if any(seat.unreadable for seat in result.seats):
        return f"Next: quorum show {run} --raw"
    if result.pull_request and result.verdict != "nothing-to-review":
        return f"Next: quorum post-review {run}"
    if wording.judges(result) and (counting := [row.id for row in result.rows if row.counts]):
        return f"Next: quorum show {run} --row {counting[0]}"
    return ""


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
