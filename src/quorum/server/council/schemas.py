"""The tools as a host sees them. Every word here is in each of the host's requests: be brief."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema

from quorum.core.answers import Finding
from quorum.council.workflows import WorkflowName

INSTRUCTIONS = """\
Code Quorum gets independent opinions from other vendors' agents. Use it when the user asks for a \
council, a quorum, a second opinion or other models' views. Pick the workflow: review (a branch, \
diff or pull request), plan (how to do a task), validate (check a plan file), assess (a question \
or trade-off), brainstorm (ideas; for far-out ones, the q-skystorm skill if you have it). \
q_research finds papers, libraries and prior art.
In one turn: q_start; do the same work yourself meanwhile; q_await with your own answer, repeated \
until the report comes; check blocking and single-vote rows against the code; q_resolve; report. \
`incomplete` is never an approval."""


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Start(Arguments):
    workflow: WorkflowName | None = Field(None, description="Required unless resuming.")
    cwd: str | None = Field(None, description="The project's absolute path. Required likewise.")
    subject: str | None = Field(
        None,
        description="review: omit for this branch with its uncommitted work, or working, staged, "
        "A..B, A...B, a commit, pr:123, all. Else the task, the plan's relative path, the "
        "question or the topic. Seats see nothing of your conversation; leave out your own view.",
    )
    base: str | None = Field(None, description="Compare with this, not the default branch.")
    paths: list[str] | None = Field(None, description="Send only these relative folders.")
    scope_path: str | None = Field(None, description="Relative path of a scope document.")
    focus: str | None = None
    agents: list[str] | None = Field(None, description="Only these seats.")
    roles: list[str] | dict[str, str] | None = Field(None, description="STANCE:SEAT; * is all.")
    models: dict[str, str] | list[str] | None = Field(None, description="Model id by seat.")
    rounds: int | None = Field(None, description="1 skips the cross-examination.")
    extended: bool | None = Field(None, description="Examine every row, for up to 4 rounds.")
    mode: Literal["revise", "critique"] | None = None
    timeout: float | None = Field(None, description="Seconds for each call.")
    grace: float | None = Field(None, description="Seconds to wait for the rest after a quorum.")
    min_seats: int | None = None
    max_parts: int | None = None
    research: bool | None = Field(None, description="False: brainstorm without a web search.")
    fresh: bool | None = Field(None, description="Reuse no stored answer.")
    resume: str | None = Field(None, description="A run id: ask only what is unanswered.")


class HostFinding(Finding):
    # Refused, not ignored: the answer cannot be replaced once a misspelt key has lost its value.
    model_config = ConfigDict(extra="forbid")


class HostAnswer(Arguments):
    summary: str = Field(description="Your conclusion or whole plan, in 40 characters or more.")
    findings: list[HostFinding]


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
    sources: list[str] = Field([], description="Default: all.")
    limit: int = Field(5, description="Results from each source.")
    exploratory: bool = Field(False, description="Search more broadly.")


@dataclass(frozen=True)
class Tool:
    description: str
    arguments: type[Arguments]
    handler: str
    """`module:function`, imported on first use so that the server starts quickly."""
    leaves_machine: bool = False


TOOLS = {
    "q_start": Tool(
        "Send a review, plan or question, with the project's code, to other vendors' agents. "
        "Returns at once. Then do the same work yourself and call q_await.",
        Start,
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
        "Record your decision on each blocking row, and on any others that you checked against "
        "the code. Returns who each letter was.",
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


class _LeanSchema(GenerateJsonSchema):
    """Leaves out what tells a model nothing: titles, and that an optional value may be null."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


def input_schema(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema(schema_generator=_LeanSchema)
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        # Not every client follows references.
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]] | node
        noise = {"$ref", "title"} if isinstance(node.get("title"), str) else {"$ref"}
        return {key: inlined(value) for key, value in node.items() if key not in noise}

    return dict(inlined(schema))
