"""The tools as a host sees them. Every word here is in each of the host's requests: be brief."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, create_model

from quorum.core.replies.answers import Conclusion, Finding
from quorum.council.options import OFFERED, OfferedOption
from quorum.council.workflows import WorkflowName
from quorum.server.tool import Arguments, Tool

INSTRUCTIONS = """\
Code Quorum gets independent opinions from other vendors' agents. Use it when the user asks for a \
council, a quorum, a second opinion or other models' views. Pick the workflow: review (a branch, \
diff or pull request), plan (how to do a task), validate (check a plan file), assess (a question \
or trade-off), brainstorm (ideas; for far-out ones, the q-skystorm skill if you have it). \
q_research finds papers, libraries and prior art.
In one turn: q_start; do the same work yourself meanwhile; q_await with your own answer, repeated \
until the report comes; check blocking and single-vote rows against the code; q_resolve; report. \
`incomplete` is never an approval."""


class Start(Arguments):
    workflow: WorkflowName | None = Field(None, description="Required unless resuming.")
    cwd: str | None = Field(None, description="The project's absolute path.")
    subject: str | None = Field(
        None,
        description="review: omit for this branch with its uncommitted work, or working, staged, "
        "A..B, a branch or commit, pr:123, all. Else the task, plan's relative path, question or "
        "topic. Seats do not see your conversation; leave out your own view.",
    )
    plan_text: str | None = Field(None, description="validate: the plan, if it is no file.")
    about: str | None = Field(None, description="assess: the RUN:ROW in question.")
    profile: str | None = Field(None, description="A saved set of options.")
    background: bool = Field(False, description="Outlive this session.")
    resume: str | None = Field(None, description="A run id to finish.")


def _argument(option: OfferedOption) -> Any:
    # The shell's form, a list of SEAT=ID, is what a host copies from the manual.
    kind = dict[str, str] | list[str] if option.name == "models" else option.type
    return kind | None, Field(None, description=option.offer.hint)


StartWithOptions = create_model(
    "Start", __base__=Start, **{option.name: _argument(option) for option in OFFERED}
)


class HostFinding(Finding):
    # A misspelt key is refused, because the answer cannot be replaced once its value is lost.
    model_config = ConfigDict(extra="forbid")


class HostAnswer(Arguments):
    summary: str = Field(description="Your view or whole plan; 40+ characters.")
    findings: list[HostFinding]
    conclusion: Conclusion | None = None


class Await(Arguments):
    run_id: str
    answer: HostAnswer | None = Field(None, description="Your own. Needed once, then final.")
    wait_seconds: float | None = Field(None, ge=0)
    page: int = Field(1, ge=1)


class RowDecision(Arguments):
    row: str
    decision: Literal["accept", "dismiss"]
    reason: str = ""


class Resolve(Arguments):
    run_id: str
    decisions: list[RowDecision]


class Cancel(Arguments):
    run_id: str


class Research(Arguments):
    topic: str
    sources: list[str] = Field([])
    limit: int = Field(5, description="For each source.")
    exploratory: bool = False


TOOLS = {
    "q_start": Tool(
        "Send a review, plan or question, with the project's code, to other vendors' agents. "
        "Returns at once. Then do the same work yourself and call q_await.",
        StartWithOptions,
        "quorum.server.council.handlers:start",
        leaves_machine=True,
    ),
    "q_await": Tool(
        "Commit your own answer and get the council's anonymous report. Nothing is shown before "
        "that. Repeat it, without the answer, while the run is still going.",
        Await,
        "quorum.server.council.handlers:await_report",
    ),
    "q_resolve": Tool(
        "Record your decision on each blocking row, and on others that you checked. Returns "
        "who each letter was.",
        Resolve,
        "quorum.server.council.handlers:resolve",
    ),
    "q_cancel": Tool(
        "Stop a run. Its answers are kept.", Cancel, "quorum.server.council.handlers:cancel"
    ),
    "q_research": Tool(
        "Search arXiv, OpenAlex, Europe PMC, Context7, GitHub and Hugging Face. Only the topic "
        "is sent.",
        Research,
        "quorum.server.research:search",
        leaves_machine=True,
    ),
}
