"""Writes what `--dry-run` prints: the receipt, the roster and the size of each prompt."""

from pydantic import BaseModel, ConfigDict, Field

from quorum.core.text import one_line
from quorum.council.records import Problem, RunReceipt
from quorum.council.service import DryRun
from quorum.report.receipt import receipt_lines
from quorum.seats.roster import no_seats


class PlannedSeat(BaseModel):
    name: str
    adapter: str
    model: str | None
    effort: str | None
    stance: str
    route: str
    metered: bool
    error: Problem | None


class PlannedPrompt(BaseModel):
    seat: str
    part: str
    bytes: int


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


def describe(planned: DryRun) -> Preview:
    spec, roster = planned.spec, planned.roster
    seats = [
        PlannedSeat(
            **seat.model_dump(include=set(PlannedSeat.model_fields) - {"stance"}),
            stance=spec.stances[seat.name],
            error=Problem.of(error) if (error := roster.unusable.get(seat.name)) else None,
        )
        for seat in spec.seats
    ]
    prompts = [
        PlannedPrompt(
            seat=question.seat.name, part=question.covers[0], bytes=len(question.prompt.encode())
        )
        for question in planned.questions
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
        sizes = [f"{prompt.bytes:,}" for prompt in preview.prompts if prompt.seat == seat.name]
        lines.append(f"    round 1 prompts: {', '.join(sizes)} bytes" if sizes else "    no prompt")
    lines += [f"  {one_line(note)}" for note in preview.notes]
    return "\n".join(lines) + "\n"
