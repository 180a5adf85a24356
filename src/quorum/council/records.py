"""What is stored about a run. These models are a stored format: add fields only with defaults."""

import hashlib
from typing import Literal, Self

from pydantic import BaseModel

from quorum.core.answers import Answer, Ballot, Usage
from quorum.core.errors import QuorumError
from quorum.council.options import RunOptions
from quorum.council.rows.matrix import Matrix
from quorum.council.workflows import WORKFLOWS, Workflow
from quorum.material.model import Material
from quorum.seats.model import Seat

State = Literal["running", "done", "interrupted", "cancelled"]
Gate = Literal["closed", "anonymous", "open"]
Verdict = Literal[
    "nothing-to-review", "incomplete", "request-changes", "approve-with-fixes", "approve"
]
CallState = Literal["answered", "failed", "late", "capped", "stopped"]


class Problem(BaseModel):
    code: str
    cause: str
    remedy: str

    @classmethod
    def of(cls, error: QuorumError) -> Self:
        return cls(code=error.code, cause=error.cause, remedy=error.remedy)


class Host(BaseModel):
    """The agent that asked over MCP. A shell run has none."""

    adapter: str | None = None
    """`claude` or `codex`, where the host is one of them."""


class Guidance(BaseModel):
    """What is already known of the project, for the first round."""

    rulings: list[str] = []
    """A person made these."""
    notes: list[str] = []
    """Agents wrote these, and nobody has checked them."""


class RunSpec(BaseModel):
    """What is decided when a run starts. It is stored in the column `brief`."""

    options: RunOptions
    material: Material
    seats: list[Seat]
    stances: dict[str, str]
    pieces: dict[str, list[int]] = {}
    """For each seat, how many calls each part takes: more than one for a small context."""
    host: Host | None = None
    guidance: Guidance = Guidance()
    notes: list[str] = []
    names_in_diff: list[str] = []
    """The seats' and models' names that the diff mentions. Redaction leaves those readable."""

    @property
    def workflow(self) -> Workflow:
        return WORKFLOWS[self.options.workflow]

    @property
    def part_count(self) -> int:
        return 1 if self.material.whole_project else self.material.part_count

    @property
    def min_seats(self) -> int:
        return self.options.min_seats or (1 if len(self.seats) == 1 else 2)

    @property
    def roster_key(self) -> str:
        """This is equal for two runs that put the same seats in the same stances."""
        return key_of(*sorted(seat_key(seat) + self.stances[seat.name] for seat in self.seats))


class Call(BaseModel):
    """One attempt to get one answer from one seat. Failed ones are kept, since they cost too."""

    id: int = 0
    seat: str
    round: int
    covers: list[str]
    """In round 1, one `PART.PIECE`; later, the ids of the rows examined."""
    state: CallState
    answer: Answer | None = None
    ballot: Ballot | None = None
    findings_cut: int = 0
    problem: Problem | None = None
    usage: Usage = Usage()
    seconds: float = 0
    reused_from: str | None = None


class Run(BaseModel):
    id: str
    created_at: float
    state: State
    gate: Gate
    verdict: Verdict | None = None
    stop_reason: str | None = None
    host_answer: Answer | None = None
    research: str | None = None
    matrix: Matrix = Matrix()
    spec: RunSpec
    calls: list[Call] = []

    def covered(self, seat: str, round: int) -> set[str]:
        """Return what a seat has answered in a round, and so is never asked again."""
        return {
            item
            for call in self.calls
            if (call.seat, call.round, call.state) == (seat, round, "answered")
            for item in call.covers
        }

    @property
    def unanswered(self) -> list[Call]:
        """The calls that gave no answer, and whose question has not been answered since."""
        failures = [call for call in self.calls if call.state != "answered"]
        covered = {key: self.covered(*key) for key in {(c.seat, c.round) for c in failures}}
        return [c for c in failures if not covered[c.seat, c.round].issuperset(c.covers)]

    @property
    def resumable(self) -> bool:
        return self.state != "done" or bool(self.unanswered)

    @property
    def needs_snapshot(self) -> bool:
        # A failed seat does not keep it: one that always fails would fill the disk. Resuming
        # collects the material again and compares the digest.
        waiting = any(call.state != "failed" for call in self.unanswered)
        unchecked = self.gate == "closed" or bool(self.host_answer and not self.matrix.host_merged)
        return self.state != "done" or waiting or unchecked


def piece_id(part: int, piece: int) -> str:
    return f"{part + 1}.{piece + 1}"


def seat_key(seat: Seat) -> str:
    # The name is in it: two seats on one model must not both be credited with one answer.
    identity = {"name", "adapter", "backend", "base_url", "command", "model", "effort"}
    return seat.model_dump_json(include=identity)


def key_of(*pieces: str) -> str:
    return hashlib.sha256("\0".join(pieces).encode()).hexdigest()
