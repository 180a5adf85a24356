"""Puts a stage's questions to the seats, all at once, and stores each answer as it arrives."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import anyio

from quorum.core.errors import SeatError
from quorum.core.problem import Problem
from quorum.core.replies.answers import Usage
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick
from quorum.core.text import key_of
from quorum.council import repository
from quorum.council.records import Call, CallState, Run, seat_key, step_name
from quorum.council.stage import Question, Stage
from quorum.material.diff.enclosing import enclosing_functions
from quorum.seats.model import CallProgress, Request, Seat
from quorum.seats.redaction import with_credentials
from quorum.store.run_folder import RunFolder


@dataclass(frozen=True)
class Update:
    """How one seat is doing, for a live view."""

    seat: str
    step: str
    """Such as "proofs" or "round 2". It is empty for the blind answers."""
    state: CallState | Literal["working"]
    text: str


@dataclass
class SeatCaller:
    """Makes a run's calls, from its start or resumption until this process stops."""

    run: Run
    unusable: dict[str, SeatError]
    settings: Settings
    watch: Callable[[Update], None] = lambda update: None
    capped: bool = field(default=False, init=False)
    _paid: list[tuple[str, CallProgress]] = field(default_factory=list, init=False)
    """Holds each call's seat and usage, also while the call is running."""
    _grace: anyio.CancelScope | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._paid = [(call.seat, CallProgress(call.usage)) for call in self.run.calls]

    async def ask_all(self, run: Run, due: Mapping[Stage, Sequence[Question]]) -> None:
        self.run = run
        by_seat: dict[str, list[tuple[Stage, Question]]] = {}
        for stage, questions in due.items():
            for question in questions:
                by_seat.setdefault(question.seat.name, []).append((stage, question))
        is_optional = all(stage.is_optional for stage in due)
        finished: list[str] = []
        spec = self.run.spec
        idle = [s for s in spec.seats if run.has_answered(s.name) and s.name not in by_seat]
        quorum = spec.min_seats
        if is_optional:
            # The only examiner would otherwise be needed for the quorum that starts its own clock.
            quorum = max(min(quorum, len(idle) + len(by_seat) - 1), 1)
        self._grace = deadline = anyio.CancelScope()

        def start_grace_if_due() -> None:
            if spec.options.grace is not None and len(idle) + len(finished) >= quorum:
                ends = anyio.current_time() + spec.options.grace
                deadline.deadline = min(deadline.deadline, ends)

        async def ask_seat(name: str) -> None:
            if await self._ask_seat(by_seat[name]):
                finished.append(name)
                start_grace_if_due()

        if is_optional:
            start_grace_if_due()
        with deadline:
            async with anyio.create_task_group() as seats:
                for name in by_seat:
                    seats.start_soon(ask_seat, name)

    async def _ask_seat(self, due: Sequence[tuple[Stage, Question]]) -> bool:
        """Ask one seat its questions. Return whether it answered them all."""
        questions = [question for _, question in due]
        seat, calls = questions[0].seat, []
        # A small local server would let queued calls time out, and each call can overrun a cap.
        in_turn = seat.context_tokens or (
            seat.metered and self.run.spec.options.max_cost is not None
        )
        turn = anyio.Semaphore(1 if in_turn else len(questions))

        async def make_call(stage: Stage, question: Question) -> None:
            calls.append(await self._make_call(stage, question, turn))

        step = step_name(due[0][0].name, questions[0].round)
        self.watch(Update(seat.name, step, "working", "thinking"))
        try:
            async with anyio.create_task_group() as parts:
                for stage, question in due:
                    parts.start_soon(make_call, stage, question)
        finally:
            self.watch(_outcome(step, questions, calls, self._cancelled_as()))
        return all(call.state == "answered" for call in calls)

    async def _make_call(self, stage: Stage, question: Question, turn: anyio.Semaphore) -> Call:
        seat, key = question.seat, key_of_question(self.run, stage.name, question)
        step = step_name(stage.name, question.round)
        progress = CallProgress(
            on_activity=lambda text: self.watch(Update(seat.name, step, "working", text)),
            dollars_left=lambda: self._dollars_left(seat),
        )
        self._paid.append((seat.name, progress))
        call = Call(
            seat=seat.name,
            stage=stage.name,
            round=question.round,
            covers=question.covers,
            state="stopped",
        )
        started = time.monotonic()
        try:
            async with turn:
                started = time.monotonic()
                await self._answer(stage, question, key, progress, call)
        except SeatError as error:
            if error.code == "capped":
                call.state, self.capped = "capped", True
            else:
                call.state, call.problem = "failed", Problem.of(error)
        except anyio.get_cancelled_exc_class():
            if call.state == "stopped":
                call.state = self._cancelled_as()
            raise
        finally:
            call.usage, call.seconds = progress.usage, round(time.monotonic() - started, 3)
            # What has arrived is paid for, so not even Ctrl-C may come between it and the disk.
            with anyio.CancelScope(shield=True):
                await run_quick(repository.insert_call, self.run.id, key, call)
        return call

    async def _answer(
        self, stage: Stage, question: Question, key: str, progress: CallProgress, call: Call
    ) -> None:
        seat, options, material = question.seat, self.run.spec.options, self.run.spec.material
        if not options.fresh and (
            earlier := await run_quick(repository.reusable_call, self.run, key)
        ):
            call.reply = earlier.reply
            call.opened, call.unseen = earlier.opened, earlier.unseen
            call.lost_tools = earlier.lost_tools
            call.findings_cut, call.reused_from = earlier.findings_cut, earlier.reused_from
            call.state = "answered"
            progress.usage = Usage(input_tokens=0, output_tokens=0, cost_usd=0)
            return
        if seat.name in self.unusable:
            raise self.unusable[seat.name]
        progress.require_money()
        snapshot = RunFolder(self.run.id).snapshot
        request = Request(
            seat=with_credentials(seat, self.settings),
            prompt=question.prompt,
            shows_form=True,
            snapshot=snapshot,
            without_tools=partial(enclosing_functions, question.prompt, snapshot),
            timeout=options.timeout,
            project=material.project.root,
            local_only=self.settings.local_only,
            progress=progress,
        )
        try:
            await stage.ask(self.run, request, call)
            call.state = "answered"
        finally:
            call.unreadable, call.lost_tools = progress.unreadable, progress.lost_tools

    def _dollars_left(self, seat: Seat) -> float:
        """A seat that seemed free comes under the cap once its server reports a cost."""
        cap = self.run.spec.options.max_cost
        costs = [(name, progress.usage.cost_usd or 0) for name, progress in self._paid]
        is_billed = seat.metered or any(cost for name, cost in costs if name == seat.name)
        return cap - sum(cost for _, cost in costs) if is_billed and cap is not None else math.inf

    def _cancelled_as(self) -> CallState:
        return "late" if self._grace and self._grace.cancel_called else "stopped"


def key_of_question(run: Run, stage: str, question: Question) -> str:
    """Return the key under which the answer is stored, and found again for reuse."""
    return key_of(
        run.spec.material.receipt.digest,
        seat_key(question.seat),
        stage,
        str(question.round),
        question.essence or question.prompt,
    )


def _outcome(
    step: str, questions: Sequence[Question], calls: Sequence[Call], unended: CallState
) -> Update:
    seat = questions[0].seat.name
    for call in calls:
        if call.state != "answered":
            return Update(seat, step, call.state, call.problem.cause if call.problem else "")
    if len(calls) < len(questions):
        return Update(seat, step, unended, "")
    reused = "reused" if all(call.reused_from for call in calls) else ""
    return Update(seat, step, "answered", reused)
