"""What is stored about a run. These models are a stored format: add fields only with defaults."""

import secrets
from dataclasses import asdict, replace
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, field_serializer

from quorum.core.problem import Problem
from quorum.core.replies.answers import Answer, ReplyKind, Usage
from quorum.core.text import key_of
from quorum.council.options import RunOptions
from quorum.council.recovered import ResolvedThread
from quorum.council.rows.matrix import Matrix
from quorum.council.workflows import WORKFLOWS, Workflow
from quorum.material.model import Context, Material, Receipt
from quorum.seats.model import Seat
from quorum.seats.redaction import without_credentials

State = Literal["running", "done", "interrupted", "cancelled"]
Gate = Literal["closed", "anonymous", "open"]
Verdict = Literal[
    "nothing-to-review", "incomplete", "request-changes", "approve-with-fixes", "approve"
]
CallState = Literal["answered", "failed", "late", "capped", "stopped"]
Kind = TypeVar("Kind", bound=ReplyKind)
FIND, DEEP, PROVE, EXAMINE, FIX = "find", "deep", "prove", "examine", "fix"
BLIND = (FIND, DEEP)
# These choose the seats, the target or how a run is carried out, and not what the seats look for.
# A deep pass keeps its own account, so a review with one and a review without build on each other.
_INCIDENTAL = frozenset(
    ("agents", "models", "roles", "cwd", "subject", "base", "line", "author_summary", "publishes")
) | {"only_persons_dismiss", "fresh", "timeout", "grace", "max_cost", "deep", "for_eval", "fork"}


class Host(BaseModel):
    """The agent that asked over MCP. A shell run has none."""

    adapter: str | None = None
    """`claude` or `codex`, where the host is one of them."""


class Guidance(BaseModel):
    """What is already known of the project, for the seats' blind answers."""

    rulings: list[str] = []
    """A person made these."""
    notes: list[str] = []
    """Agents wrote these, and nobody has checked them."""


class Since(BaseModel):
    """An incremental review inherits its coverage from this earlier run."""

    run_id: str
    files: list[str]
    """The files that have changed since then. The seats read only those changes."""
    part_count: int
    was_deep: bool = False
    """Every seat has also answered that run's deep pass."""


class DeepPass(BaseModel):
    """What the second pass of `--deep` covers."""

    groups: list[list[str]]
    pieces: dict[str, list[int]]
    """For each seat, how many calls each group takes."""
    since: str | None = None
    """This run's deep pass covers the rest, so the groups hold only the edits since."""

    def piece_ids(self, seat: str) -> list[list[str]]:
        of = "edits" if self.since else "group"
        counts = enumerate(self.pieces[seat], start=1)
        return [[f"{of} {group}.{n + 1}" for n in range(count)] for group, count in counts]


class RunReceipt(Receipt):
    """The receipt of the material, with what the run has made of it."""

    since: str | None = None
    read_now: list[str] | None = None
    """In an incremental review, the files whose latest changes the seats were sent."""
    deep_groups: list[list[str]] | None = None
    """With `--deep`, the files that were sent together in the second pass."""
    deep_since: str | None = None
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
    deep: DeepPass | None = None
    changed_lines: int = 0
    host: Host | None = None
    guidance: Guidance = Guidance()
    notes: list[str] = []
    names_in_diff: list[str] = []
    """The seats' and models' names that the diff mentions. Redaction leaves those readable."""
    line: str | None = None
    """Names the pull request or the task, whose reviews continue each other whatever changes."""
    previous_digest: str | None = None
    """Identifies the content from which `Diffs.since` starts."""
    since: Since | None = None
    widened: bool = False
    """The review began as an incremental one, but a seat without tools needed the whole change."""
    resolved_threads: list[ResolvedThread] = []
    """Each dismisses its row. They are read anew for each review, so reopening one undoes that."""
    letter_seed: str = Field(default_factory=secrets.token_hex)
    """The seats' letters follow from this secret, so that every reader deals the same ones."""
    resumed_after: int = 0
    """The id of the last call before the run was resumed. Earlier failures are asked again."""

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
    def has_blind_questions(self) -> bool:
        return bool(self.part_count or (self.deep and self.deep.groups))

    @property
    def receipt(self) -> RunReceipt:
        return RunReceipt(
            **dict(self.material.receipt),
            since=self.since.run_id if self.since else None,
            read_now=self.since.files if self.since else None,
            deep_groups=self.deep.groups if self.deep else None,
            deep_since=self.deep.since if self.deep else None,
            rules_off=not self.options.rules,
            source_files=len(self.material.source_files) or None,
        )

    @property
    def min_seats(self) -> int:
        return self.options.min_seats or (1 if len(self.seats) == 1 else 2)

    def piece_id(self, part: int, piece: int) -> str:
        return f"{part + 1}.{piece + 1}" + " whole" * self.widened

    def piece_ids(self, seat: str) -> list[str]:
        counts = enumerate(self.pieces[seat])
        return [self.piece_id(part, piece) for part, count in counts for piece in range(count)]

    @property
    def content(self) -> str:
        """This is equal for two runs on the same project files."""
        return self.material.tree or self.material.receipt.digest

    @property
    def terms(self) -> str:
        """This is equal for two runs with the same options and rules, whatever their seats."""
        options = [item for item in asdict(self.options).items() if item[0] not in _INCIDENTAL]
        documents = filter(None, [*self.material.rules, self.material.scope])
        return key_of(repr(options), *(each.text for each in documents), *self.guidance.rulings)

    @property
    def unnamed(self) -> Self:
        """Return a copy without what the change is called, which is no reason to ask again."""
        context = Context(conventions=self.material.context.conventions)
        material = self.material.model_copy(update={"context": context, "pull_request": None})
        options = replace(self.options, author_summary=None)
        return self.model_copy(update={"material": material, "options": options})

    @property
    def seat_keys(self) -> dict[str, str]:
        return {seat.name: key_of(seat_key(seat), self.stances[seat.name]) for seat in self.seats}

    @property
    def roster_key(self) -> str:
        """This is equal for two runs that put the same seats in the same stances."""
        return key_of(*sorted(seat_key(seat) + self.stances[seat.name] for seat in self.seats))


class Call(BaseModel):
    """One attempt to get one reply from one seat. Failed ones are kept, since they cost too."""

    id: int = 0
    seat: str
    stage: str
    round: int = 1
    """This number is only for display."""
    covers: list[str]
    """What was asked: one `PART.PIECE` of the material, or entries that start with a row's id."""
    state: CallState
    reply: dict[str, Any] | None = None
    findings_cut: int = 0
    opened: list[str] | None = None
    """In a review of `all`, the files that the seat opened. It is None if we cannot tell."""
    unseen: dict[str, list[tuple[int, int]]] = {}
    """For each of those files, the first and last line of each stretch that the seat never saw."""
    lost_tools: bool = False
    unreadable: list[str] = []
    """The replies that could not be read, masked."""
    problem: Problem | None = None
    usage: Usage = Usage()
    seconds: float = 0
    reused_from: str | None = None

    def said(self, kind: type[Kind]) -> Kind | None:
        """Return the reply, if there is one of this kind."""
        fits = self.reply is not None and kind.marker_keys() <= self.reply.keys()
        return kind.model_validate(self.reply) if fits else None

    @property
    def answer(self) -> Answer | None:
        return self.said(Answer)

    @property
    def row_ids(self) -> set[str]:
        return {cover.partition(" ")[0] for cover in self.covers}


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
    fix_calls: list[Call] = []
    """The calls for patches are kept apart, so that none can bear on the review."""

    def calls_of(self, stage: str) -> list[Call]:
        return [call for call in self.calls if call.stage == stage]

    def covered(self, seat: str, stage: str) -> set[str]:
        """Return what a seat has answered in a stage, and so is never asked again."""
        own = (call for call in self.calls_of(stage) if call.seat == seat)
        return {item for call in own if call.state == "answered" for item in call.covers}

    def has_answered(self, seat: str) -> bool:
        """Say whether a seat has given any blind answer."""
        return any(self.covered(seat, stage) for stage in BLIND)

    def asked(self, seat: str, stage: str) -> set[str]:
        """Return what a seat has answered, or has failed to since the run started or resumed."""
        own = (call for call in self.calls_of(stage) if call.seat == seat)
        tried = {item for call in own if call.id > self.spec.resumed_after for item in call.covers}
        return tried | self.covered(seat, stage)

    @property
    def unanswered(self) -> list[Call]:
        """The calls that gave no answer, and whose question has not been answered since."""
        failures = [call for call in self.calls if call.state != "answered"]
        covered = {key: self.covered(*key) for key in {(c.seat, c.stage) for c in failures}}
        return [c for c in failures if not covered[c.seat, c.stage].issuperset(c.covers)]

    @property
    def unreadable(self) -> list[Call]:
        """The calls whose reply could not be read, and has not been given again since."""
        return [call for call in self.unanswered if call.unreadable and call.stage in BLIND]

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


def step_name(stage: str, round: int) -> str:
    """Return what users call a step of a run, or nothing for the first."""
    names = {FIND: "", DEEP: "deep pass", PROVE: "proofs", EXAMINE: f"round {round}"}
    return names.get(stage, stage)


def seat_key(seat: Seat) -> str:
    # The name is in it: two seats on one model must not both be credited with one answer.
    identity = {"name", "adapter", "backend", "base_url", "command", "model", "effort"}
    return without_credentials(seat).model_dump_json(include=identity)
