"""Puts a round's questions to the seats, all at once, and stores each answer as it arrives."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import anyio

from quorum.core.errors import SeatError
from quorum.core.replies.answers import MAX_FINDINGS, Answer, Ballot, Review, Usage, severity_rank
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick
from quorum.council import repository
from quorum.council.proofs.model import PROOF_ROUND, Proofs
from quorum.council.records import Call, CallState, Problem, Run, key_of, seat_key
from quorum.council.run.questions import Question
from quorum.seats.ask import ask
from quorum.seats.model import CallProgress, Request
from quorum.seats.redaction import with_credentials
from quorum.seats.registry import adapter_for
from quorum.store.run_folder import RunFolder


@dataclass(frozen=True)
class Update:
    """How one seat is doing, for a live view."""

    seat: str
    round: int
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
    _spent: float = field(default=0, init=False)
    _grace: anyio.CancelScope | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        metered = {seat.name for seat in self.run.spec.seats if seat.metered}
        costs = (call.usage.cost_usd for call in self.run.calls if call.seat in metered)
        self._spent = sum(cost or 0 for cost in costs)

    async def ask_round(self, questions: Sequence[Question]) -> None:
        by_seat: dict[str, list[Question]] = {}
        for question in questions:
            by_seat.setdefault(question.seat.name, []).append(question)
        finished: list[str] = []
        spec = self.run.spec
        idle = [s for s in spec.seats if self.run.covered(s.name, 1) and s.name not in by_seat]
        quorum = spec.min_seats
        if questions[0].round > 1:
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

        if questions[0].round > 1:
            start_grace_if_due()
        with deadline:
            async with anyio.create_task_group() as seats:
                for name in by_seat:
                    seats.start_soon(ask_seat, name)

    async def _ask_seat(self, questions: Sequence[Question]) -> bool:
        """Ask one seat its share of a round. Return whether it answered all of it."""
        seat, calls = questions[0].seat, []
        # A small local server would let queued calls time out, and a cap only sees ended calls.
        in_turn = seat.context_tokens or (
            seat.metered and self.run.spec.options.max_cost is not None
        )
        turn = anyio.Semaphore(1 if in_turn else len(questions))

        async def make_call(question: Question) -> None:
            calls.append(await self._make_call(question, turn))

        self.watch(Update(seat.name, questions[0].round, "working", "thinking"))
        try:
            async with anyio.create_task_group() as parts:
                for question in questions:
                    parts.start_soon(make_call, question)
        finally:
            self.watch(_outcome(questions, calls, self._cancelled_as()))
        return all(call.state == "answered" for call in calls)

    async def _make_call(self, question: Question, turn: anyio.Semaphore) -> Call:
        seat, receipt = question.seat, self.run.spec.material.receipt
        key = key_of(receipt.digest, seat_key(seat), str(question.round), question.prompt)
        progress = CallProgress(
            on_activity=lambda text: self.watch(Update(seat.name, question.round, "working", text))
        )
        call = Call(seat=seat.name, round=question.round, covers=question.covers, state="stopped")
        started = time.monotonic()
        try:
            async with turn:
                started = time.monotonic()
                await self._answer(question, key, progress, call)
        except SeatError as error:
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
        self, question: Question, key: str, progress: CallProgress, call: Call
    ) -> None:
        seat, options, material = question.seat, self.run.spec.options, self.run.spec.material
        if not options.fresh and (
            earlier := await run_quick(repository.reusable_call, self.run, key)
        ):
            call.answer, call.ballot, call.proofs = earlier.answer, earlier.ballot, earlier.proofs
            call.opened, call.lost_tools = earlier.opened, earlier.lost_tools
            call.findings_cut, call.reused_from = earlier.findings_cut, earlier.reused_from
            call.state, progress.usage = (
                "answered",
                Usage(input_tokens=0, output_tokens=0, cost_usd=0),
            )
            return
        if seat.name in self.unusable:
            raise self.unusable[seat.name]
        cap = options.max_cost
        if seat.metered and self._spent >= (math.inf if cap is None else cap):
            call.state, self.capped = "capped", True
            return
        request = Request(
            seat=with_credentials(seat, self.settings),
            prompt=question.prompt,
            snapshot=RunFolder(self.run.id).snapshot,
            timeout=options.timeout,
            project=material.project.root,
            must_read=(options.workflow, question.round) == ("review", 1)
            and material.whole_project,
            local_only=self.settings.local_only,
            progress=progress,
        )
        try:
            if question.round == 1:
                await _review(request, Review if self.run.spec.workflow.judges else Answer, call)
            elif question.round == PROOF_ROUND:
                call.proofs = await ask(request, Proofs)
            else:
                call.ballot = await ask(request, Ballot)
            call.state = "answered"
        finally:
            call.unreadable, call.lost_tools = progress.unreadable, progress.lost_tools
            if seat.metered:
                self._spent += progress.usage.cost_usd or 0

    def _cancelled_as(self) -> CallState:
        return "late" if self._grace and self._grace.cancel_called else "stopped"


async def _review(request: Request, shape: type[Answer], call: Call) -> None:
    """Put a round 1 answer into the call. Its findings stay there even if the seat fails."""
    progress = request.progress
    try:
        answer = await ask(request, shape)
        if answer.conclusion == "could-not-review":
            raise SeatError(
                "It said that it could not review the material",
                remedy="Narrow the review with `--path`, or use another model: `--model SEAT=ID`",
                code="unread",
            )
    except BaseException:
        if isinstance(progress.uncounted, Answer):
            failed = progress.uncounted.with_objection()
            call.answer, call.findings_cut = _within_limit(failed) if failed.findings else (None, 0)
        raise
    call.answer, call.findings_cut = _within_limit(answer.with_objection())
    can_tell = adapter_for(request.seat).reports_reads and not progress.opened_is_partial
    if request.must_read and can_tell:
        call.opened = sorted(progress.opened)


def _within_limit(answer: Answer) -> tuple[Answer, int]:
    """Keep an answer's most serious findings, and say how many that leaves out."""
    if len(answer.findings) <= MAX_FINDINGS:
        return answer, 0
    most_serious = sorted(answer.findings, key=lambda finding: severity_rank(finding.severity))
    kept = answer.model_copy(update={"findings": most_serious[:MAX_FINDINGS]})
    return kept, len(most_serious) - MAX_FINDINGS


def _outcome(questions: Sequence[Question], calls: Sequence[Call], unended: CallState) -> Update:
    seat, round = questions[0].seat.name, questions[0].round
    for call in calls:
        if call.state != "answered":
            return Update(seat, round, call.state, call.problem.cause if call.problem else "")
    if len(calls) < len(questions):
        return Update(seat, round, unended, "")
    reused = "reused" if all(call.reused_from for call in calls) else ""
    return Update(seat, round, "answered", reused)
