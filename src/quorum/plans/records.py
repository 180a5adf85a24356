"""Defines what is stored about plans. Add fields only with defaults, and never rename one."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from quorum.plans.stance import Axis, PlanStance

RulingChoice = Literal["first", "second", "both", "same"]
PlanDecision = Literal["proceed", "wait", "revise"]
EntryType = Literal["discovery", "decision", "dead_end", "handoff"]


class PlanPullRequest(BaseModel):
    repository: str
    number: int
    url: str


class Branch(BaseModel):
    """The branch that holds a plan's work. It is tracked so that its merge can be noticed."""

    name: str
    named: bool = False
    """This is true if the agent named the branch, and false if it was merely checked out."""
    start: str | None = None
    """This was the branch's tip when the plan was declared."""
    work: str | None = None
    """This is the last tip that was seen to hold unmerged work."""


class Plan(BaseModel):
    """One agent's plan."""

    id: str
    agent: str
    plan: str
    stance: PlanStance
    stance_from: Literal["caller", "seat", "words", "earlier"]
    task_ref: str | None = None
    worktree: Path
    session: str | None = None
    """The edit hook uses this to recognise the agent that declared the plan."""
    branch: Branch | None = None
    pull: PlanPullRequest | None = None
    state: Literal["open", "in_review", "retired"] = "open"
    retired_as: str | None = None
    decision: PlanDecision | None = None
    turn: int
    """This is the plan's place in the queue."""
    declared_at: float
    active_at: float

    @property
    def text(self) -> str:
        """Return what the agent wrote, which is stored under the name `plan`."""
        return self.plan

    def belongs_to(self, agent: str) -> bool:
        return self.agent.casefold() == agent.casefold()


class ClashSide(BaseModel):
    claim_id: str
    agent: str
    position: str


class Dispute(BaseModel):
    axis: Axis
    concepts: list[str]
    first: ClashSide
    second: ClashSide


class Clash(Dispute):
    number: int = 0
    open: bool = True
    held: str
    """This is the id of the plan that waits."""

    @property
    def id(self) -> str:
        return f"C{self.number}"

    def sides(self, claim_id: str) -> tuple[ClashSide, ClashSide]:
        """Return that plan's side first, and then the other side."""
        mine_first = self.first.claim_id == claim_id
        return (self.first, self.second) if mine_first else (self.second, self.first)

    def involves(self, claim_id: str) -> bool:
        return claim_id in (self.first.claim_id, self.second.claim_id)


class Ruling(Dispute):
    number: int = 0
    clash_id: str
    choice: RulingChoice
    note: str
    ruled_at: float
    retracted_at: float | None = None

    @property
    def id(self) -> str:
        return f"R{self.number}"

    @property
    def ranked(self) -> tuple[str, str]:
        """Return the two positions, with the one that was ruled for, if any, first."""
        positions = self.first.position, self.second.position
        return positions[::-1] if self.choice == "second" else positions

    @property
    def sentence(self) -> str:
        ours, other = self.ranked
        said = {
            "both": f'"{ours}" and "{other}" may both stand',
            "same": f'"{ours}" and "{other}" mean the same',
        }.get(self.choice, f'"{ours}", not "{other}"')
        because = f" {self.note}" if self.note else ""
        return f"{self.axis} for {', '.join(self.concepts)}: {said}.{because}"


class MemoryEntry(BaseModel):
    """A note or a handoff that an agent has left for later agents."""

    number: int = 0
    type: EntryType
    agent: str
    content: str
    concepts: list[str] = []
    written_at: float

    @property
    def id(self) -> str:
        return f"M{self.number}"
