"""Describes the plan tools, listed only when plans are on. Hosts pay for each word here."""

from pydantic import Field, create_model

from quorum.plans.agents import arguments as given
from quorum.server.tool import Arguments, Tool

INSTRUCTIONS = """
Plans are on. Before your first edit in a repository, call declare_intent, and edit only on \
proceed or proceed_with_context. Finish with file_handoff or withdraw_claim. Only the user rules \
on a clash."""


def instructions(only_in: list[str]) -> str:
    where = f" This holds only in clones of: {', '.join(only_in)}." if only_in else ""
    return INSTRUCTIONS + where


class InRepository(Arguments):
    cwd: str = Field(description="Your worktree's absolute path.")


_TOOLS: dict[str, tuple[type[given.PlanArguments], str]] = {
    "declare_intent": (
        given.Declare,
        "Declare your plan before you edit. It is compared with other agents' plans and the "
        "user's rulings: proceed, proceed_with_context, wait or revise.",
    ),
    "check_verdict": (
        given.CheckVerdict,
        "See whether a clash has been ruled on or cleared. With wait_seconds, wait for that.",
    ),
    "query_memory": (
        given.Ask,
        "Search this repository's rulings and what earlier agents found, decided or gave up.",
    ),
    "write_memory": (given.Remember, "Leave one finding for later agents."),
    "file_handoff": (
        given.HandOff,
        "Put your finished plan in review. Returns a pull request's text, and opens it on "
        "GitHub where the user has switched that on.",
    ),
    "withdraw_claim": (given.Withdraw, "Drop your plan, and release those that wait on it."),
    "get_status": (
        given.GetStatus,
        "List the open plans with their stances, and who waits on whom.",
    ),
    "report_usage": (given.ReportUsage, "Record tokens that you spent."),
}


def tools(
    *,
    asks_github: bool,
    asks_judge: bool = False,
    place: type[Arguments] = InRepository,
    handlers: str = "quorum.server.plans.handlers",
) -> dict[str, Tool]:
    """Return the tools. `place` has the argument that names the board."""
    online = {"declare_intent", "file_handoff"}
    online |= {"check_verdict", "get_status"} if asks_github else set()
    online |= {"check_verdict"} if asks_judge else set()
    return {
        name: Tool(
            description,
            create_model(shape.__name__, __base__=(shape, place)),  # type: ignore[arg-type]
            f"{handlers}:{name}",
            leaves_machine=name in online,
        )
        for name, (shape, description) in _TOOLS.items()
    }
