"""Writes what `--dry-run` prints: the receipt, the roster, the prompts and their least cost."""

from pydantic import BaseModel, ConfigDict, Field

from quorum.core.problem import Problem
from quorum.core.text import inert, one_line
from quorum.council.records import DEEP, FIND, RunReceipt
from quorum.council.service import DryRun
from quorum.report.receipt import receipt_lines
from quorum.report.wording import dollars
from quorum.seats.roster import no_seats

_PASSES = {FIND: "round 1", DEEP: "deep pass"}


class PlannedSeat(BaseModel):
    name: str
    adapter: str
    model: str | None
    effort: str | None
    stance: str
    route: str
    metered: bool
    error: Problem | None
    least_cost_usd: float | None
    """This is None unless the seat is metered, and an earlier bill tells its price."""


class PlannedPrompt(BaseModel):
    seat: str
    stage: str
    part: str
    bytes: int
    text: str | None


class Preview(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    schema_version: int = Field(default=1, serialization_alias="schema")
    dry_run: bool = True
    workflow: str
    rounds: int
    prove: bool
    receipt: RunReceipt
    seats: list[PlannedSeat]
    prompts: list[PlannedPrompt]
    notes: list[str]


def describe(planned: DryRun, show_prompts: bool = False) -> Preview:
    spec, roster = planned.spec, planned.roster
    seats = [
        PlannedSeat(
            **seat.model_dump(include=set(PlannedSeat.model_fields) - {"stance"}),
            stance=spec.stances[seat.name],
            error=Problem.of(error) if (error := roster.unusable.get(seat.name)) else None,
            least_cost_usd=planned.least_costs.get(seat.name),
        )
        for seat in spec.seats
    ]
    prompts = [
        PlannedPrompt(
            seat=question.seat.name,
            stage=stage,
            part=question.covers[0],
            bytes=len(question.prompt.encode()),
            text=question.prompt if show_prompts else None,
        )
        for stage, questions in planned.questions.items()
        for question in questions
    ]
    return Preview(
        workflow=spec.options.workflow,
        rounds=spec.options.last_round,
        prove=spec.options.prove,
        receipt=spec.receipt,
        seats=seats,
        prompts=prompts,
        notes=spec.notes if seats else [str(no_seats(roster))],
    )


def render(preview: Preview) -> str:
    lines = ["Dry run: nothing was sent.", "", "Receipt"]
    lines += [f"  {one_line(line)}" for line in receipt_lines(preview.receipt, every_mask=True)]
    if not preview.receipt.complete:
        lines.append("  The coverage is incomplete, so this run could not end in an approval.")
    if preview.prove:
        lines.append("  Proofs are on, so the reviewed code would run in a sandbox.")
    lines += ["", "Seats"]
    for seat in preview.seats:
        facts = filter(None, [seat.model, seat.effort, seat.stance, seat.route])
        lines.append("  " + one_line(f"{seat.name}: {' · '.join(facts)}"))
        if seat.error:
            lines.append("    " + one_line(f"{seat.error.cause}. {seat.error.remedy}."))
        lines += [f"    {line}" for line in _sending(seat, preview)]
    lines += [f"  {one_line(note)}" for note in preview.notes]
    for prompt in preview.prompts:
        if prompt.text:
            heading = f"Prompt for {prompt.seat}, {_PASSES[prompt.stage]}, {prompt.part}"
            lines += ["", f"===== {one_line(heading)} =====", inert(prompt.text)]
    return "\n".join(lines) + "\n"


def _sending(seat: PlannedSeat, preview: Preview) -> list[str]:
    own, lines = [prompt for prompt in preview.prompts if prompt.seat == seat.name], []
    for stage, name in _PASSES.items():
        if sizes := [f"{prompt.bytes:,}" for prompt in own if prompt.stage == stage]:
            lines.append(f"{name} prompts: {', '.join(sizes)} bytes")
    if seat.least_cost_usd is not None:
        lines.append(f"at least {dollars(seat.least_cost_usd)}, for the prompts alone")
    elif seat.metered:
        lines.append("price unknown: no call of this model has reported a cost yet")
    return lines if own else ["no prompt"]
