"""What is stored about a run. These models are a stored format: add fields only with defaults."""

import hashlib
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, field_serializer

from quorum.core.errors import QuorumError
from quorum.core.replies.answers import Answer, Ballot, Usage
from quorum.council.options import RunOptions
from quorum.council.proofs.model import Proofs
from quorum.council.recovered import ResolvedThread
from quorum.council.rows.matrix import Matrix
from quorum.council.workflows import WORKFLOWS, Workflow
from quorum.material.model import Diff, Material, Receipt
from quorum.seats.model import Seat
from quorum.seats.redaction import without_credentials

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


class Diffs(NamedTuple):
    whole: Diff
    since: Diff = []  # noqa: RUF012 - it is never changed
    """What has changed since the previous review of the line."""


class Since(BaseModel):
    """An incremental review inherits its coverage from this earlier run."""

    run_id: str
    files: list[str]
    """The files that have changed since then. The seats read only those changes."""
    part_count: int


class RunReceipt(Receipt):
    """The receipt of the material, with what the run has made of it."""

    since: str | None = None
    read_now: list[str] | None = None
    """In an incremental review, the files whose latest changes the seats were sent."""
    rules_off: bool = False
    source_files: int | None = None
    source_files_opened: int | None = None
    """In a review of `all`, how many of them a seat opened. It is None if we cannot tell."""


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
    line: str | None = None
    """Open rows carry forward among the reviews that share this."""
    follows: dict[str, int] = {}
    """The runs that this one takes over from, each with the id of its last call at that time."""
    previous_digest: str | None = None
    """The digest of the material from which `Diffs.since` starts."""
    since: Since | None = None
    repeats: bool = False
    """The previous review had this very material, so its answers and votes can be reused."""
    resolved_threads: list[ResolvedThread] = []
    """Each dismisses its row. They are read anew for each review, so reopening one undoes that."""
    taken_in: list[str] = []
    """The stored runs and the posted rows (`RUN:ROW`) that a pull request's line has had."""

    @field_serializer("seats")
    def _stored_seats(self, seats: list[Seat]) -> list[Seat]:
        return [without_credentials(seat) for seat in seats]

    @property
    def workflow(self) -> Workflow:
        return WORKFLOWS[self.options.workflow]

    @property
    def part_count(self) -> int:
        if self.since:
            return self.since.part_count
        return 1 if self.material.whole_project else self.material.part_count

    @property
    def receipt(self) -> RunReceipt:
        return RunReceipt(
            **dict(self.material.receipt),
            since=self.since.run_id if self.since else None,
            read_now=self.since.files if self.since else None,
            rules_off=not self.options.rules,
            source_files=len(self.material.source_files) or None,
        )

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
    proofs: Proofs | None = None
    findings_cut: int = 0
    opened: list[str] | None = None
    """In a review of `all`, the files that the seat opened. It is None if we cannot tell."""
    lost_tools: bool = False
    unreadable: list[str] = []
    """The replies that could not be read, masked."""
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
    def unreadable(self) -> list[Call]:
        """The calls whose reply could not be read, and has not been given again since."""
        return [call for call in self.unanswered if call.unreadable and call.round == 1]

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
    return without_credentials(seat).model_dump_json(include=identity)


def key_of(*pieces: str) -> str:
    return hashlib.sha256("\0".join(pieces).encode()).hexdigest()
