"""Defines what is stored about plans. Add fields only with defaults, and never rename one."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from quorum.plans import validation
from quorum.plans.rules.normalize import folded_keywords, named_files
from quorum.plans.stance import Axis, PlanStance

ClashChoice = Literal["first", "second", "both", "same"]
PlanDecision = Literal["proceed", "wait", "revise"]
NoteType = Literal["discovery", "decision", "dead_end"]
EntryType = Literal[NoteType, "handoff"]
# It may come from another machine, and is given to git.
CommitId = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]
Relation = Literal["clash", "compatible", "unrelated"]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Actor:
    """Says who uses a board: a person, or one of that person's agents."""

    agent: str | None = None
    owner: str | None = None
    """This names the person, uniquely and for good. A board on one machine has no owners."""
    is_admin: bool = False
    """An administrator may withdraw other people's plans."""
    in_person: bool = False
    """This is true where the caller is known to be a person, and none of their agents."""

    def __post_init__(self) -> None:
        if self.agent is not None:
            object.__setattr__(self, "agent", validation.phrase("agent_name", self.agent))


class ByAgent(BaseModel):
    agent: str
    owner: str | None = None

    def belongs_to(self, other: "ByAgent | Actor") -> bool:
        """Tell whether both are one agent's. Two people's agents of one name are two agents."""
        return self.owner == other.owner and self.agent.casefold() == (other.agent or "").casefold()

    @property
    def author(self) -> str:
        return f"{self.agent} ({self.owner})" if self.owner else self.agent


class PlanPullRequest(BaseModel):
    repository: str
    number: int
    url: str


class Branch(BaseModel):
    """The branch that holds a plan's work. It is tracked so that its merge can be noticed."""

    name: str
    named: bool = False
    """This is true if the agent named the branch, and false if it was merely checked out."""
    start: CommitId | None = None
    """This was the branch's tip when the plan was declared."""
    work: CommitId | None = None
    """This is the last tip that was seen to hold unmerged work."""

    def checked(self) -> "Branch":
        return self.model_copy(update={"name": validation.phrase("branch", self.name)})


class Judgement(BaseModel):
    """What a model made of two texts. Its quotes have been found in them."""

    relation: Relation
    ours: str | None = None
    theirs: str | None = None
    reason: str = ""

    def swapped(self) -> "Judgement":
        return self.model_copy(update={"ours": self.theirs, "theirs": self.ours})


class Judging(BaseModel):
    """How far a judge has compared one plan with the board."""

    found: dict[str, Judgement] = {}
    """Each key is the digest of another plan's or a ruling's text."""
    last_event: int = 0
    last_ruling: int = 0
    """These two were the board's newest when the candidates were chosen."""
    problem: str | None = None
    """This says why some candidates were left to the word rule."""
    failed: bool = False
    """This is true if the judge gave no answer at all. It is then asked again by itself."""
    tried_at: float = 0


class Waiter(ByAgent):
    """A plan as it was when the plan that it waited on merged."""

    claim_id: str
    digest: str
    stance: PlanStance


class Plan(ByAgent):
    """One agent's plan."""

    id: str
    plan: str
    stance: PlanStance
    stance_from: Literal["caller", "seat", "words", "earlier"]
    task_ref: str | None = None
    worktree: str = ""
    """This tells one agent's checkouts apart. The board never opens it."""
    session: str | None = None
    """The edit hook uses this to recognise the agent that declared the plan."""
    branch: Branch | None = None
    pull: PlanPullRequest | None = None
    pull_problem: str | None = None
    """This says why GitHub would not open the pull request for the plan's handoff."""
    state: Literal["open", "in_review", "retired"] = "open"
    retired_as: str | None = None
    decision: PlanDecision | None = None
    turn: int
    """This is the plan's place in the queue."""
    compared_in: int = 0
    """This is the event that logged the plan's latest verdict."""
    judging: Judging | None = None
    waiters: list[Waiter] = Field(default_factory=list)
    """A merged plan stays the rival of these agents."""
    merged_despite: list[str] = Field(default_factory=list)
    """These are the ids of the rulings or clashes that held the plan when it merged."""
    declared_at: float
    active_at: float
    # Every declaration reads these two of every open plan, so they are stored.
    keywords: str = Field(
        default_factory=lambda plan: " ".join(sorted(folded_keywords(plan.get("plan", ""))))
    )
    files: list[str] = Field(default_factory=lambda plan: named_files(plan.get("plan", "")))

    @property
    def text(self) -> str:
        """Return what the agent wrote, which is stored under the name `plan`."""
        return self.plan

    @property
    def digest(self) -> str:
        return digest(self.plan)

    @property
    def is_unchecked(self) -> bool:
        """Tell whether the judge left a pair open, or there was neither a judge nor a stance."""
        return bool(self.judging.problem) if self.judging else self.stance_from == "words"


class ClashSide(ByAgent):
    claim_id: str
    position: str
    digest: str | None = None
    stance: dict[Axis, str] = Field(default_factory=dict)
    """Where `position` is a quote, these are the positions that the word rule found opposed."""


class Dispute(BaseModel):
    axis: Axis | Literal["design"]
    """It is `design` where a judge found the clash."""
    concepts: list[str]
    first: ClashSide
    second: ClashSide
    reason: str | None = None


class Clash(Dispute):
    number: int = 0
    open: bool = True
    held: str
    """This is the id of the plan that waits."""
    ended: str = "This ended without a ruling: a plan changed, or was retired."
    """This explains a closed clash that no ruling settles."""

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
    """A person's decision. A standing rule has no clash, and its text is the first position."""

    number: int = 0
    clash_id: str | None
    choice: ClashChoice | Literal["always"]
    note: str
    owner: str | None = None
    ruled_at: float
    retracted_at: float | None = None

    @property
    def id(self) -> str:
        return f"R{self.number}"

    @property
    def forbids(self) -> bool:
        """Tell whether a plan can go against this ruling."""
        return self.choice not in ("both", "same")

    @property
    def sides(self) -> tuple[ClashSide, ClashSide]:
        """Return the two sides, with the one that was ruled for, if any, first."""
        return (self.second, self.first) if self.choice == "second" else (self.first, self.second)

    @property
    def ranked(self) -> tuple[str, str]:
        return self.sides[0].position, self.sides[1].position

    @property
    def sentence(self) -> str:
        ours, other = self.ranked
        said = {
            "both": f'"{ours}" and "{other}" may both stand.',
            "same": f'"{ours}" and "{other}" mean the same.',
            "always": ours if ours.endswith((".", "!", "?")) else f"{ours}.",
        }.get(self.choice, f'"{ours}", not "{other}".')
        about = f" for {', '.join(self.concepts)}" if self.concepts else ""
        return f"{self.axis}{about}: {said} {self.note}".rstrip()


class MemoryEntry(BaseModel):
    """A note or a handoff that is left for later agents. A person's own has no agent."""

    number: int = 0
    type: EntryType
    agent: str | None
    owner: str | None = None
    content: str
    concepts: list[str] = []
    written_at: float

    @property
    def id(self) -> str:
        return f"M{self.number}"

    @property
    def version(self) -> str:
        """Return what an edit names, to show which text it was made on."""
        return digest(self.content)[:16]

    def is_by(self, writer: ByAgent | Actor) -> bool:
        return ByAgent(agent=self.agent or "", owner=self.owner).belongs_to(writer)


class BoardEvent(BaseModel):
    number: int
    at: float
    kind: str
    agent: str | None
    owner: str | None
    facts: dict[str, Any]
    result: Any = Field(None, exclude=True)
    """This is what a handoff or a ruling returns. It is not stored, so only `on_event` sees it."""
