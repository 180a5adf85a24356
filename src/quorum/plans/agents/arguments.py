"""Declares the plan tools' arguments. A front adds the one that names the board.

Hosts pay for each word here, and a class's docstring would be sent to them too.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from quorum.plans.stance import PlanStance


class PlanArguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class GivenStance(PlanStance):
    # Unknown keys are refused, because a misspelt axis would hide a clash.
    model_config = ConfigDict(extra="forbid")


class Declare(PlanArguments):
    agent_name: str = Field(description="Yours alone. Keep it for every call.")
    plan_text: str = Field(description="What you will change, how, and what that relies on.")
    stance: GivenStance | None = Field(
        None,
        description="concepts: specific nouns, such as session. Then a few words for each axis "
        "that the plan addresses. Reuse get_status's words where you mean the same. If left out, "
        "the plan is sent to a seat to extract it.",
    )
    task_ref: str | None = None
    branch: str | None = Field(None, description="Default: the one checked out.")
    claim_id: str | None = Field(None, description="Replace this plan of yours.")
    wait_seconds: float = Field(0, ge=0)


class CheckVerdict(PlanArguments):
    clash_id: str
    agent_name: str
    wait_seconds: float = Field(0, ge=0)


class Ask(PlanArguments):
    question: str
    limit: int = Field(8, ge=1, le=100)


class Remember(PlanArguments):
    agent_name: str
    type: Literal["discovery", "decision", "dead_end"]
    content: str
    concepts: list[str] = Field([], description="As in a stance.")
    supersedes: str | None = Field(None, description="The entry_id that this corrects.")


class HandOff(PlanArguments):
    claim_id: str
    changed: str | list[str]
    untouched: str | list[str]
    assumptions: str | list[str]
    uncertainties: str | list[str]


class Withdraw(PlanArguments):
    claim_id: str
    reason: str = ""


class GetStatus(PlanArguments):
    agent_name: str | None = Field(None, description="Default: every agent.")
    offset: int = Field(0, ge=0, description="A reply's next_offset.")


class ReportUsage(PlanArguments):
    agent_name: str
    tokens: int = Field(ge=0, le=10**12)
    kind: str = Field(description="What they were spent on.")
