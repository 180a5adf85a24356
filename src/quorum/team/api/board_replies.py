"""Declares the replies of the board's routes, so that the API's reference can list their fields."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from quorum.plans.records import ClashChoice, EntryType, PlanDecision
from quorum.plans.stance import PlanStance

Owner = Annotated[str | None, Field(description="The person's email address.")]
Time = Annotated[str, Field(description="ISO 8601, in UTC.")]
Version = Annotated[str, Field(description="Send this with a change, to refuse a stale one.")]


class ListedBoard(BaseModel):
    repository: str
    url: str


class ShownPlan(BaseModel):
    claim_id: str
    agent_name: str
    owner: Owner = None
    plan_text: str = Field(description="In a list, it is cut to 1,000 characters.")
    stance: PlanStance
    state: Literal["open", "in_review", "retired"]
    verdict: PlanDecision | None = Field(description="It is null once the plan is retired.")
    unchecked: bool = Field(description="The judge failed, or there was no judge and no stance.")
    merged_despite: list[str] = Field([], description="The rulings or clashes that still held it.")
    task_ref: str | None
    branch: str | None
    pr_url: str | None
    pr_problem: str | None = Field(None, description="Why its handoff is not on GitHub.")


class Side(BaseModel):
    claim_id: str
    agent_name: str
    owner: Owner
    position: str


class ShownClash(BaseModel):
    clash_id: str
    axis: str
    concepts: list[str]
    reason: str | None = Field(description="The judge's, if it found the clash.")
    first: Side
    second: Side
    url: str


class ShownRuling(BaseModel):
    ruling_id: str
    clash_id: str | None
    choice: ClashChoice | Literal["always"] = Field(alias="for")
    axis: str
    concepts: list[str]
    first: str
    second: str | None
    note: str
    summary: str
    ruled_at: Time
    ruled_by: Owner = None


class AppliedRuling(ShownRuling):
    claims: list[ShownPlan] = Field(description="The first of the open plans that it concerns.")


class ShownCase(ShownClash):
    status: Literal["open", "ruled", "cleared"]
    ended: str | None = Field(description="Why a clash is `cleared`.")
    version: Version
    ruling: ShownRuling | None
    plans: list[ShownPlan]


class ShownBoard(BaseModel):
    repository: str
    claims: list[ShownPlan]
    clashes: list[ShownClash]
    tokens: dict[str, int] = Field(description="By agent, for the 100 that have reported most.")
    next_offset: int | None = Field(description="The `offset` of the next page, if there is one.")


class Withdrawal(BaseModel):
    released_clashes: list[str]


class ShownEntry(BaseModel):
    entry_id: str
    type: EntryType | Literal["ruling"]
    agent_name: str | None = Field(description="It is null for a person's own words.")
    owner: Owner = None
    content: str
    concepts: list[str]
    written_at: Time
    version: Version = ""


class WrittenEntry(ShownEntry):
    deduplicated: bool


class EntryWithHistory(ShownEntry):
    superseded_by: str | None
    supersedes: list[str]


class ShownEvent(BaseModel):
    event_id: str = Field(description="`E` and the event's number, which `after` takes.")
    at: Time
    kind: str
    agent_name: str | None = Field(description="It is null if a person acted.")
    owner: Owner = None
    facts: dict[str, Any] = Field(description="These depend on the `kind`.")
