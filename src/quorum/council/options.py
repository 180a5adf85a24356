"""A run's options, declared once. The shell's flags and `q_start`'s arguments are made from them.

`quorum --help` imports this module, so it loads pydantic only when options are checked.
"""

import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from quorum.core.errors import UsageError
from quorum.core.text import inert
from quorum.council.workflows import MAX_ROUNDS, WORKFLOWS, WorkflowName

if TYPE_CHECKING:
    from pydantic import TypeAdapter

MAX_TEXT_BYTES = 1_000_000


@dataclass(frozen=True)
class Offer:
    """How the shell and `q_start` present one option."""

    flag: str
    """The flag, and after a space the placeholder for its value."""
    help: str
    hint: str | None = None
    """What a host is told. It is in each of the host's requests, so a plain name has none."""
    only_for: WorkflowName | None = None
    """The other workflows' commands do not take the flag."""


def _option(default: Any, offer: Offer, **limits: float) -> Any:
    # pydantic reads limits such as `ge` from a field's metadata.
    metadata = {"offer": offer, **limits}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What a caller asks of the council. It is stored with the run, so a new one has a default."""

    __pydantic_config__: ClassVar[dict[str, bool]] = {"allow_inf_nan": False}

    workflow: WorkflowName
    cwd: Path
    subject: str | None = field(default=None, metadata={"max_length": MAX_TEXT_BYTES})
    plan_text: str | None = field(default=None, metadata={"max_length": MAX_TEXT_BYTES})
    """The plan to validate, where it is not a file of the project."""
    agents: tuple[str, ...] = _option(
        (),
        Offer(
            "--agent SEAT", "Ask only this seat, or openrouter/VENDOR/MODEL.", "Only these seats."
        ),
    )
    models: dict[str, str] = _option(
        {}, Offer("--model SEAT=ID", "Give a seat this model.", "Model id by seat.")
    )
    roles: tuple[str, ...] = _option(
        (), Offer("--role STANCE:SEAT", "Give a seat this stance.", "STANCE:SEAT; * is all.")
    )
    rounds: int | None = _option(
        None,
        Offer("--rounds 1-4", "1 skips the cross-examination.", "1 skips the cross-examination."),
        ge=1,
        le=MAX_ROUNDS,
    )
    extended: bool = _option(
        False,
        Offer(
            "--extended/--no-extended",
            "Examine every row, for as long as disputed.",
            "Examine every row, for up to 4 rounds.",
        ),
    )
    deep: bool = _option(
        False,
        Offer(
            "--deep/--no-deep",
            "Add a second, closer search for bugs. It costs as much again.",
            "A closer pass; doubles the cost.",
            only_for="review",
        ),
    )
    mode: Literal["revise", "critique"] = _option(
        "revise", Offer("--mode revise|critique", "Weigh each row, or try to break it.")
    )
    scope_path: str | None = _option(
        None,
        Offer(
            "--scope DOC",
            "A file that says what is out of bounds.",
            "A scope document's path.",
        ),
    )
    focus: str | None = _option(
        None, Offer("--focus TEXT", "What to look at hardest."), max_length=MAX_TEXT_BYTES
    )
    base: str | None = _option(
        None,
        Offer(
            "--base REF",
            "Compare with this, not the default branch.",
            "The ref to compare with.",
            only_for="review",
        ),
    )
    paths: tuple[str, ...] = _option(
        (),
        Offer(
            "--path DIR", "Send only this part of the project.", "Send only these relative folders."
        ),
    )
    only: tuple[str, ...] = _option(
        (),
        Offer(
            "--only DIR",
            "Review only the changes here. The seats can still read the rest.",
            "Folders to keep in the diff.",
            only_for="review",
        ),
    )
    exclude: tuple[str, ...] = _option(
        (),
        Offer(
            "--exclude GLOB",
            "Leave these files' changes out. The seats can still read them.",
            "Globs to leave out of the diff.",
            only_for="review",
        ),
    )
    rules: bool = _option(
        True,
        Offer(
            "--rules/--no-rules",
            "Send the team's rules, such as REVIEW.md. It is on by default.",
            "False: leave out REVIEW.md and the like.",
        ),
    )
    prove: bool = _option(
        False,
        Offer(
            "--prove/--no-prove",
            "Have findings proved by running the reviewed code in a sandbox.",
            "Run proofs, if the user has allowed it.",
            only_for="review",
        ),
    )
    research: bool = _option(
        True,
        Offer(
            "--research/--no-research",
            "Search public sources first. It is on by default.",
            "False: brainstorm without a web search.",
            only_for="brainstorm",
        ),
    )
    timeout: float = _option(
        600, Offer("--timeout SECONDS", "For each call.", "Seconds a call."), gt=0
    )
    grace: float | None = _option(
        None,
        Offer(
            "--grace SECONDS",
            "Wait only this long once a quorum has answered.",
            "Seconds to wait after a quorum.",
        ),
        ge=0,
    )
    min_seats: int | None = _option(
        None, Offer("--min-seats N", "The quorum. Default: 2, or the one asked."), ge=1
    )
    max_parts: int = _option(
        5, Offer("--max-parts N", "Send at most this many 200 KB parts of a diff."), ge=1
    )
    max_cost: float | None = _option(
        None, Offer("--max-cost USD", "Start no metered call past this cost.", "In USD."), ge=0
    )
    fresh: bool = _option(
        False,
        Offer(
            "--fresh/--no-fresh",
            "Review in full, and reuse no stored answer.",
            "Review in full; reuse nothing.",
        ),
    )
    line: str | None = None
    """Names the task whose earlier reviews this one continues, however its commits change."""
    author_summary: str | None = None
    """What the change's author says of it. The seats get it as an untrusted claim."""
    publishes: bool = False
    """Set when an approval pushes or merges the reviewed commits."""
    fork: str | None = None
    """For a push, the commit at which its branch left the others. Later work has not landed."""
    only_persons_dismiss: bool = False
    """Set when the verdict is acted on unattended, so that no agent's dismissal carries over."""
    for_eval: bool = False
    """Set by `quorum eval`. The run keeps out of the record, the decisions and the scoreboard."""

    @property
    def last_round(self) -> int:
        workflow = WORKFLOWS[self.workflow]
        return self.rounds or (workflow.extended_rounds if self.extended else workflow.rounds)


@dataclass(frozen=True)
class OfferedOption:
    name: str
    type: Any
    default: object
    offer: Offer


OFFERED = [
    OfferedOption(
        each.name,
        each.type,
        None if each.default is MISSING else each.default,
        each.metadata["offer"],
    )
    for each in fields(RunOptions)
    if "offer" in each.metadata
]


def check_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check some of a run's options, each by itself. None means that one was not given."""
    values = {name: value for name, value in given.items() if value is not None}
    if isinstance(values.get("models"), list):
        values["models"] = _parse_models(values["models"])
    # No cap is stored as None, but until then it has to beat a saved cap.
    uncapped = {"max_cost": values.pop("max_cost")} if values.get("max_cost") == math.inf else {}
    options = _validated({"workflow": "review", "cwd": Path()} | values)
    return {name: getattr(options, name) for name in values} | uncapped


def check_options(**given: Any) -> RunOptions:
    """Make options from a caller's arguments alone. `choose_options` adds the saved ones."""
    values = check_values(given)
    if values.get("max_cost") == math.inf:
        del values["max_cost"]
    options = RunOptions(**values)
    options = replace(
        options,
        subject=_masked(options.subject),
        plan_text=_masked(options.plan_text) or None,
        focus=_masked(options.focus),
        author_summary=_masked(options.author_summary),
    )
    if inert(str(options.cwd)) != str(options.cwd):
        raise UsageError(
            f"The folder {inert(str(options.cwd))} has a name that is not plain UTF-8 text",
            remedy="Rename it",
        )
    kind = WORKFLOWS[options.workflow].subject
    if options.plan_text and (kind != "plan path" or options.subject):
        remedy = "Give it to `validate`, and leave the subject out"
        raise UsageError("`plan_text` takes the place of a plan's path", remedy=remedy)
    if kind != "target" and (options.only or options.exclude):
        raise UsageError("Only a review has a diff to narrow", remedy="Use `--path DIR`")
    if kind != "target" and not (options.subject or options.plan_text):
        raise UsageError(f"`{options.workflow}` has no {kind}", remedy="Give one as its subject")
    if kind != "target" and options.prove:
        raise UsageError("Only a review's findings can be proved", remedy="Leave `prove` out")
    if kind != "target" and options.deep:
        raise UsageError("Only a review has a deep pass", remedy="Leave `deep` out")
    if kind != "target" and options.base:
        raise UsageError("Only a review has a base", remedy="Leave the base out")
    return options


def _validated(given: dict[str, Any]) -> RunOptions:
    from pydantic import ValidationError

    from quorum.core.replies.parser import describe_invalid

    try:
        return _adapter().validate_python(given)
    except ValidationError as error:
        raise UsageError(describe_invalid(error), remedy="Correct that option") from None


@cache
def _adapter() -> "TypeAdapter[RunOptions]":
    from pydantic import TypeAdapter

    return TypeAdapter(RunOptions)


def _masked(text: str | None) -> str | None:
    # Help loads this module, and compiling the rules for masking would slow it by a third.
    from quorum.core.masking import mask_text

    return text and mask_text(text)[0].strip()


def _parse_models(choices: list[str]) -> dict[str, str]:
    models = {}
    for choice in choices:
        seat, _, model = (word.strip() for word in str(choice).partition("="))
        if not (seat and model):
            raise UsageError(f"{choice!r} does not name a seat and a model", remedy="Use SEAT=ID")
        models[seat] = model
    return models
