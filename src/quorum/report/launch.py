"""Writes what `q_start` returns: what went to whom, and what the host does next."""

from collections.abc import Mapping, Sequence

from quorum.core.errors import SeatError
from quorum.core.problem import Problem
from quorum.council.records import Gate, RunSpec

# A host cuts long results, and the run's id must not be lost to a list of files.
PATHS_LISTED = 100

_OWN_WORK = {
    "review": "Review the same change yourself now",
    "plan": "Write your own plan now",
    "validate": "Check the plan against the code yourself now",
    "assess": "Take your own position now",
    "brainstorm": "Come up with your own ideas now",
}


def launch_note(
    run_id: str,
    spec: RunSpec,
    gate: Gate,
    unusable: Mapping[str, SeatError],
    notes: Sequence[str],
    *,
    background: bool,
) -> dict[str, object]:
    material = spec.material
    receipt = spec.receipt.model_dump(mode="json", exclude={"deep_groups", "deep_since"})
    for listing in ("files", "omitted", "read_now"):
        if (more := len(receipt[listing] or ()) - PATHS_LISTED) > 0:
            receipt |= {listing: receipt[listing][:PATHS_LISTED], f"more_{listing}": more}
    recipients = [
        {"name": seat.name, "model": seat.model, "route": seat.route, "metered": seat.metered}
        for seat in spec.seats
        if seat.name not in unusable and spec.has_blind_questions
    ]
    notes = [*spec.notes, *notes]
    if spec.workflow.divergent and spec.options.research:
        notes.append("The topic, and nothing else, also goes to the sources of q_research.")
    if spec.options.max_cost is not None:
        notes.append(f"The cost cap is ${spec.options.max_cost:g}. Only the user can raise it.")
    return {
        "run_id": run_id,
        "workflow": spec.options.workflow,
        "next": _next_step(spec, gate, background),
        "see_the_change": material.see_it,
        "recipients": recipients,
        "failed": {name: Problem.of(error).model_dump() for name, error in unusable.items()},
        "notes": notes,
        "receipt": receipt,
    }


def _next_step(spec: RunSpec, gate: Gate, background: bool) -> str:
    if spec.material.empty:
        return "The change is empty, so no seat was called. Tell the user, or name another target."
    if background:
        return (
            "It runs on after this session. Give the user the run_id. Any later session gets the "
            "report from q_await, once it has done the same work and gives that as `answer`."
        )
    if gate != "closed":
        return "Call q_await with the run_id."
    return f"{_OWN_WORK[spec.options.workflow]}, then call q_await with it as `answer`."
