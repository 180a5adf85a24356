"""The blind stage, in which each seat answers alone."""

from contextlib import suppress
from dataclasses import replace

import anyio

from quorum.core.errors import QuorumError, SeatError
from quorum.core.replies.answers import MAX_FINDINGS, Answer, Review, severity_rank
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick
from quorum.council import prompts, repository
from quorum.council.claims import joined, room_for
from quorum.council.records import FIND, Call, Run, RunSpec
from quorum.council.stage import Question, Stage
from quorum.material.diff.split import split
from quorum.material.model import Diffs, FileDiff
from quorum.seats.ask import ask
from quorum.seats.lines_read import unseen_lines
from quorum.seats.model import Request, Seat
from quorum.seats.registry import adapter_for


class Find(Stage):
    name = FIND
    reply = Answer

    async def prepare(self, run: Run, diffs: Diffs, settings: Settings) -> bool:
        if run.spec.workflow.divergent and run.spec.options.research and run.research is None:
            research = await _research(run.spec.options.subject or "")
            await run_quick(repository.update_run, run.id, research=research)
            return True
        if run.spec.since and any(call.lost_tools for call in run.calls_of(FIND)):
            # A seat without tools cannot look up what the edits break in the rest of the change.
            spec = run.spec.model_copy(update={"since": None, "widened": True})
            spec.pieces = {seat.name: count_pieces(spec, diffs, seat) for seat in spec.seats}
            await run_quick(repository.update_run, run.id, brief=spec.model_dump_json())
            return True
        return False

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        return [
            question
            for seat in run.spec.seats
            if not run.asked(seat.name, self.name).issuperset(run.spec.piece_ids(seat.name))
            for question in _questions(run.spec, diffs, seat, run.research)
        ]

    async def ask(self, run: Run, request: Request, call: Call) -> None:
        """The findings stay in the call even if the seat fails."""
        reads_all = run.spec.options.workflow == "review" and run.spec.material.whole_project
        request = replace(request, must_read=reads_all)
        progress = request.progress
        try:
            answer = await ask(request, Review if run.spec.workflow.judges else Answer)
            if answer.conclusion == "could-not-review":
                raise SeatError(
                    "It said that it could not review the material",
                    remedy="Narrow the review with `--path`, or use another model: "
                    "`--model SEAT=ID`",
                    code="unread",
                )
        except BaseException:
            if isinstance(progress.uncounted, Answer):
                failed = progress.uncounted.with_objection()
                if failed.findings:
                    _keep(call, failed)
            raise
        _keep(call, answer.with_objection())
        if request.must_read and adapter_for(request.seat).reports_reads:
            wanted = run.spec.material.source_files
            with anyio.CancelScope(shield=True):
                call.unseen = await run_quick(unseen_lines, request.snapshot, wanted, progress)
            call.opened = sorted(call.unseen)


def count_pieces(spec: RunSpec, diffs: Diffs, seat: Seat) -> list[int]:
    return [len(pieces) for pieces in _pieces(spec, diffs, seat)]


def _questions(spec: RunSpec, diffs: Diffs, seat: Seat, research: str | None) -> list[Question]:
    """Write a seat's blind questions. They hold nothing that a peer or the host has said."""
    if research and seat.context_tokens:
        research = research[: room_for(seat, _first_prompt(spec, seat))]
    parts = _pieces(spec, diffs, seat)
    total = sum(map(len, parts))
    questions: list[Question] = []
    for part, pieces in enumerate(parts):
        for piece, files in enumerate(pieces):
            position = f"{len(questions) + 1} of {total}" if total > 1 else None
            prompt, essence = (
                _first_prompt(each, seat, joined(files), position, research)
                for each in (spec, spec.unnamed)
            )
            questions.append(Question(seat, [spec.piece_id(part, piece)], prompt, essence=essence))
    return questions


def _first_prompt(
    spec: RunSpec, seat: Seat, diff: str = "", part: str | None = None, research: str | None = None
) -> str:
    workflow, stance = spec.options.workflow, spec.stances[seat.name]
    return prompts.render(workflow, spec, stance, diff=diff, part=part, research=research)


def _pieces(spec: RunSpec, diffs: Diffs, seat: Seat) -> list[list[list[FileDiff]]]:
    """Split each part into as many calls as this seat's context needs."""
    if spec.material.whole_project:
        return [[[]]]
    diff = diffs.since if spec.since else diffs.whole
    if not seat.context_tokens:
        return [[part] for part in diff]
    room = room_for(seat, _first_prompt(spec, seat))
    return [split(part, room) for part in diff]


def _keep(call: Call, answer: Answer) -> None:
    """Keep an answer's most serious findings, and count those that the limit leaves out."""
    call.findings_cut = max(len(answer.findings) - MAX_FINDINGS, 0)
    if call.findings_cut:
        most_serious = sorted(answer.findings, key=lambda finding: severity_rank(finding.severity))
        answer = answer.model_copy(update={"findings": most_serious[:MAX_FINDINGS]})
    call.reply = answer.model_dump()


async def _research(topic: str) -> str:
    """Return the research for the prompts, or nothing: the ideas do not depend on it."""
    from quorum.research.digest import to_markdown
    from quorum.research.search import research

    with suppress(QuorumError):
        digest = await research(topic)
        if not digest.failed:
            return to_markdown(digest)
    return ""
