"""What a reader may see of a run. Its JSON is public: add fields, never rename them."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from quorum.core.problem import Problem
from quorum.core.replies.answers import Conclusion, Finding, Severity, Usage, VoteChoice
from quorum.council.patch_model import Patch
from quorum.council.proof_model import Proof
from quorum.council.records import Gate, RunReceipt, State, Verdict
from quorum.council.rows.matrix import (
    Citation,
    Code,
    Decision,
    Dismissal,
    EarlierRow,
    SetAside,
    carries_over,
)
from quorum.council.workflows import WorkflowName
from quorum.material.model import PullRequest

SeatState = Literal["running", "answered", "partial", "failed", "late", "capped", "stopped", "idle"]


def label_order(label: str | None) -> tuple[bool, int, str]:
    """Sort letters as a spreadsheet does, then the host, then the seats that have no letter."""
    return label is None, len(label or ""), label or ""


class UnreadableReply(BaseModel):
    seat: str
    round: int
    text: str


class ShownAnswer(BaseModel):
    label: str
    summary: str
    conclusion: Conclusion | None = None


class ShownSeat(BaseModel):
    label: str | None
    name: str | None
    state: SeatState
    error: Problem | None = None
    model: str | None = None
    stance: str | None = None
    route: str | None = None
    metered: bool | None = None
    seconds: float | None = None
    usage: Usage | None = None
    reused: bool | None = None
    unreadable: bool = False
    """It replied in round 1, but its reply could not be read."""
    lost_tools: bool = False

    @property
    def title(self) -> str:
        """What to call the seat in prose."""
        return self.name or self.label or "a seat"


class ShownMember(Finding):
    label: str
    citation: Citation


class ShownVote(BaseModel):
    label: str
    round: int
    vote: VoteChoice
    reason: str


class ShownRow(BaseModel):
    id: str
    title: str
    severity: Severity
    path: str | None
    line: int | None
    citation: Citation
    blocks: bool
    out_of_scope: bool
    dismissed: Dismissal | None
    raised_by: list[str]
    confirmed_by: list[str]
    refuted_by: list[str]
    members: list[ShownMember]
    counts: bool
    refuted: bool
    detail: str | None
    fix: str | None
    code: Code | None
    votes: list[ShownVote]
    status: Literal["new", "still-open"] | None
    decision: Decision | None
    disputed: bool = False
    """It blocks although a seat has refuted it."""
    set_aside: SetAside | None = None
    proof: Proof | None = None
    carried_from: str | None = None
    resembles: Dismissal | None = None
    """An earlier dismissal at the row's place that does not cover it."""
    unverified: bool = False
    """It is serious, its citation is false, and nobody else supports it. It still blocks."""

    @property
    def is_ours(self) -> bool:
        """Say whether Code Quorum raised the row, about something that no seat may read."""
        return self.raised_by == ["quorum"]

    @property
    def dismissed_since(self) -> bool:
        """Say whether somebody who may dismiss the row has done so after the verdict."""
        made = self.decision
        return bool(made and made.decision == "dismiss" and carries_over(made.by, self.severity))

    @property
    def checked(self) -> bool:
        """Say whether its quote was found in the code."""
        return self.citation in ("verified", "moved")


class Result(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    schema_version: int = Field(default=1, serialization_alias="schema")
    run_id: str
    workflow: WorkflowName
    state: State
    gate: Gate
    verdict: Verdict | None = None
    answers: list[ShownAnswer] = []
    receipt: RunReceipt
    seats: list[ShownSeat]
    rows: list[ShownRow] = []
    created_at: datetime
    project: Path
    subject: str | None
    pull_request: PullRequest | None
    resumable: bool
    reasons: list[str] = []
    """Why the result is not whole, if it is not."""
    notes: list[str] = []
    host_blind: bool | None = None
    previous_run: str | None = None
    no_longer_raised: list[EarlierRow] = []
    research: str | None = None
    patches: list[Patch] = []
    usage: Usage | None = None
    """A figure is null unless every seat that was called reported it."""
