"""Tells how each seat did in a run, as far as the gate allows."""

from collections.abc import Sequence
from typing import Any

from quorum.core.problem import Problem
from quorum.core.replies.answers import Usage
from quorum.council.records import BLIND, FIND, PROVE, Call, Run, step_name
from quorum.council.verdict import groups_answered, parts_answered
from quorum.council.view.result import SeatState, ShownSeat, label_order
from quorum.seats.model import Seat


def shown_seats(run: Run) -> list[ShownSeat]:
    seats = [_shown(run, seat) for seat in run.spec.seats]
    # The roster's order would tell which letter is whom.
    return sorted(seats, key=lambda seat: (label_order(seat.label), seat.title, seat.state))


def state_of(run: Run, seat: str) -> SeatState:
    parts = parts_answered(run, seat) + groups_answered(run, seat)
    if not parts:
        return "idle"
    if all(parts):
        return "answered"
    if run.state == "running":
        return "running"
    if run.has_answered(seat):
        return "partial"
    last = _last_unanswered(run, seat)
    return last.state if last else "stopped"


def seconds_of(calls: Sequence[Call]) -> float:
    """Add up the slowest call of each step, since a step's calls run side by side."""
    slowest: dict[tuple[str, int], float] = {}
    for call in calls:
        step = FIND if call.stage in BLIND else call.stage, call.round
        slowest[step] = max(call.seconds, slowest.get(step, 0))
    return round(sum(slowest.values()), 3)


def total_usage(calls: Sequence[Call]) -> Usage:
    """Add up the usage. A figure that one answered call lacks is unknown in the total too."""
    total = sum((call.usage for call in calls), Usage())
    answered = [call.usage for call in calls if call.state == "answered"]
    unknown = {name: None for usage in answered for name, value in usage if value is None}
    return total.model_copy(update=unknown)


def _shown(run: Run, seat: Seat) -> ShownSeat:
    state, label = state_of(run, seat.name), run.matrix.labels.get(seat.name)
    calls = [call for call in run.calls if call.seat == seat.name]
    unanswered = None if run.state == "running" else _last_unanswered(run, seat.name)
    reading: dict[str, Any] = {
        "unreadable": any(call.seat == seat.name for call in run.unreadable),
        "lost_tools": run.gate != "closed" and any(call.lost_tools for call in calls),
    }
    if run.gate != "open" and (label or state in ("running", "answered", "partial")):
        # Not while the gate is closed: a later round would tell the host that a serious row exists.
        problem = (
            _problem(run, unanswered, named=False) if unanswered and run.gate != "closed" else None
        )
        return ShownSeat(label=label, name=None, state=state, error=problem, **reading)
    return ShownSeat(
        label=label,
        name=seat.name,
        state=state,
        error=unanswered and _problem(run, unanswered, named=True),
        model=seat.model,
        stance=run.spec.stances[seat.name],
        route=seat.route,
        metered=seat.metered,
        seconds=seconds_of(calls) if calls else None,
        usage=total_usage(calls) if calls else None,
        reused=any(call.reused_from for call in calls),
        **reading,
    )


def _last_unanswered(run: Run, seat: str) -> Call | None:
    return next((call for call in reversed(run.unanswered) if call.seat == seat), None)


def _problem(run: Run, call: Call, *, named: bool) -> Problem:
    resume = f"Run `quorum resume {run.id}` to ask it again"
    causes = {
        "late": "It had not answered when the grace period ended",
        "capped": "The cost cap was reached before it answered",
        "stopped": "The run stopped before it answered",
    }
    if call.problem is None:
        problem = Problem(code=call.state, cause=causes[call.state], remedy=resume)
    elif named:
        problem = call.problem
    else:
        # A cause or a remedy names its vendor, and this seat has a letter.
        remedy = "Its cause and remedy are shown once the run is resolved"
        problem = Problem(code="failed", cause="One of its calls failed", remedy=remedy)
        if call.answer:
            problem = Problem(code="unread", cause="It could not read the material", remedy=remedy)
    if call.stage == FIND:
        return problem
    when = "when asked for proofs" if call.stage == PROVE else step_name(call.stage, call.round)
    return problem.model_copy(update={"cause": f"{problem.cause} ({when})"})
