"""Describes the plan tools, listed only when plans are on. Hosts pay for each word here."""

from typing import Literal

from pydantic import ConfigDict, Field

from quorum.plans.stance import PlanStance
from quorum.server.tool import Arguments, Tool

INSTRUCTIONS = """
Plans are on. Before your first edit in a repository, call declare_intent, and edit only on \
proceed or proceed_with_context. Finish with file_handoff or withdraw_claim. Only the user rules \
on a clash."""


class InRepository(Arguments):
    cwd: str = Field(description="Your worktree's absolute path.")


class GivenStance(PlanStance):
    # Unknown keys are refused, because a misspelt axis would hide a clash.
    model_config = ConfigDict(extra="forbid")


class Declare(InRepository):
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


class CheckVerdict(InRepository):
    clash_id: str
    agent_name: str
    wait_seconds: float = Field(0, ge=0)


class Ask(InRepository):
    question: str
    limit: int = Field(8, ge=1, le=100)


class Remember(InRepository):
    agent_name: str
    type: Literal["discovery", "decision", "dead_end"]
    content: str
    concepts: list[str] = Field([], description="As in a stance.")
    supersedes: str | None = Field(None, description="The entry_id that this corrects.")


class HandOff(InRepository):
    claim_id: str
    changed: str | list[str]
    untouched: str | list[str]
    assumptions: str | list[str]
    uncertainties: str | list[str]


class Withdraw(InRepository):
    claim_id: str
    reason: str = ""


class GetStatus(InRepository):
    agent_name: str | None = Field(None, description="Default: every agent.")


class ReportUsage(InRepository):
    agent_name: str
    tokens: int = Field(ge=0, le=10**12)
    kind: str = Field(description="What they were spent on.")


def tools(*, asks_github: bool) -> dict[str, Tool]:
    """Return the tools. With `pull_requests` on, those that report verdicts contact GitHub."""
    return {
        "declare_intent": Tool(
            "Declare your plan before you edit. It is compared with other agents' plans and the "
            "user's rulings: proceed, proceed_with_context, wait or revise.",
            Declare,
            "quorum.server.plans.handlers:declare_intent",
            leaves_machine=True,
        ),
        "check_verdict": Tool(
            "See whether a clash has been ruled on or cleared. With wait_seconds, wait for that.",
            CheckVerdict,
            "quorum.server.plans.handlers:check_verdict",
            leaves_machine=asks_github,
        ),
        "query_memory": Tool(
            "Search this repository's rulings and what earlier agents found, decided or gave up.",
            Ask,
            "quorum.server.plans.handlers:query_memory",
        ),
        "write_memory": Tool(
            "Leave one finding for later agents.",
            Remember,
            "quorum.server.plans.handlers:write_memory",
        ),
        "file_handoff": Tool(
            "Put your finished plan in review. Returns a pull request's text, and opens it on "
            "GitHub where the user has switched that on.",
            HandOff,
            "quorum.server.plans.handlers:file_handoff",
            leaves_machine=True,
        ),
        "withdraw_claim": Tool(
            "Drop your plan, and release those that wait on it.",
            Withdraw,
            "quorum.server.plans.handlers:withdraw_claim",
        ),
        "get_status": Tool(
            "List the open plans with their stances, and who waits on whom.",
            GetStatus,
            "quorum.server.plans.handlers:get_status",
            leaves_machine=asks_github,
        ),
        "report_usage": Tool(
            "Record tokens that you spent.",
            ReportUsage,
            "quorum.server.plans.handlers:report_usage",
        ),
    }
