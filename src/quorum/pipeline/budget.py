"""Counts what each turn and each review spends, and holds tasks to the cost caps."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quorum.core.errors import QuorumError
from quorum.core.replies.answers import Usage
from quorum.core.serve_options import ServeOptions
from quorum.council import service
from quorum.council.view.result import ShownSeat
from quorum.pipeline import repository
from quorum.pipeline.spending import dollars
from quorum.pipeline.task import Note, Task, TaskWait
from quorum.pipeline.transitions import Parked
from quorum.seats.model import Seat

WORKER_TURN = "turn"
CAPS: tuple[TaskWait, ...] = ("max-cost", "max-total-cost", "max-rework")

# After a resume, these CLIs report these figures for the whole conversation.
_RUNNING_TOTALS = {"claude": ("cost_usd",), "codex": ("input_tokens", "output_tokens")}


@dataclass(frozen=True)
class Allowance:
    flag: TaskWait
    cap: float
    spent: float

    @property
    def left(self) -> float:
        return round(self.cap - self.spent, 9)

    def parks(self) -> Parked:
        who = "It" if self.flag == "max-cost" else "The queue"
        return Parked(
            f"{who} has spent {dollars(self.spent)}, and `--{self.flag}` is {dollars(self.cap)}. "
            "Start `quorum serve` with a higher cap, and it goes on.",
            awaits=self.flag,
        )


def allowance(options: ServeOptions, task: Task) -> Allowance:
    """Return the cap that leaves the task the least."""
    caps = []
    if options.max_total_cost is not None:
        total = repository.total_spent(task.project).cost_usd
        caps.append(Allowance("max-total-cost", options.max_total_cost, total))
    own = repository.get(task.project, task.id).spent.cost_usd
    caps.append(Allowance("max-cost", options.task_cap, own))
    return min(caps, key=lambda each: each.left)


def stop(options: ServeOptions, task: Task) -> Parked | None:
    """Return the event that parks the task, if a cap is used up."""
    tightest = allowance(options, task)
    return tightest.parks() if tightest.left <= 0 else None


def has_higher_cap(options: ServeOptions, task: Task) -> bool:
    """Tell whether a cap stopped the task, and is now set higher. Leaving it out does not count."""
    if task.awaits == "max-rework":
        return (options.max_rework or 0) > task.rework_round
    caps = {"max-cost": options.max_cost, "max-total-cost": options.max_total_cost}
    return caps.get(task.awaits or "") is not None and not stop(options, task)


def count_turn(task: Task, seat: Seat, usage: Usage) -> None:
    unpriced = [seat.name] if seat.metered and usage.cost_usd is None else []
    _count(task, [usage], unpriced)


def count_rest(task: Task) -> None:
    """Count the task's last review, or a turn that ended with its daemon, if nobody has yet."""
    if (uncounted := repository.get(task.project, task.id).uncounted) is None:
        return
    usages, unpriced = [Usage()], []
    # A run that has been pruned since stays unknown.
    with suppress(QuorumError):
        if uncounted != WORKER_TURN:
            seats = service.view(uncounted).seats
            called = [(s, s.usage) for s in seats if s.usage and _may_have_cost(s)]
            usages = [usage for _, usage in called]
            unpriced = [s.title for s, usage in called if s.metered and usage.cost_usd is None]
    _count(task, usages, unpriced)


def of_this_turn(seat: Seat, reported: Usage, record: Path, *, resumed: bool) -> Usage:
    """Take earlier turns out of what a CLI reported. `record` keeps its last totals."""
    before: dict[str, float] = {}
    if resumed:
        with suppress(FileNotFoundError, ValueError):
            before = json.loads(record.read_text()).get(seat.adapter, {})
    names = _RUNNING_TOTALS.get(seat.adapter, ())
    totals = {name: total for name, total in reported if name in names and total is not None}
    record.write_text(json.dumps({seat.adapter: before | totals}))
    # A total that has shrunk was started afresh.
    own = {name: now - was for name, now in totals.items() if now >= (was := before.get(name, 0))}
    return reported.model_copy(update=own)


def _may_have_cost(seat: ShownSeat) -> bool:
    """Tell a seat that reported nothing from one that was refused or never asked."""
    timed_out = seat.error is not None and seat.error.code == "timeout"
    return seat.usage != Usage() or seat.state not in ("capped", "failed") or timed_out


def _count(task: Task, usages: list[Usage], unpriced: list[str]) -> None:
    repository.add_spending(task, usages)
    for name in unpriced:
        text = f"{name} reported no price for a call, so the cost cap could not count it."
        repository.add_note(task, Note(by="pipeline", text=text))
