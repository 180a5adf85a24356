"""What a caller asks of the council, checked once for the shell and the server alike."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from quorum.core.errors import UsageError
from quorum.core.masking import mask_text
from quorum.core.replies import describe_invalid
from quorum.core.text import inert
from quorum.council.workflows import MAX_ROUNDS, WORKFLOWS, WorkflowName
from quorum.material.model import Selection

MAX_TEXT_BYTES = 1_000_000

_Text = Annotated[
    str, Field(max_length=MAX_TEXT_BYTES), AfterValidator(lambda text: mask_text(text)[0].strip())
]


class RunOptions(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    workflow: WorkflowName
    cwd: Path
    subject: _Text | None = None
    base: str | None = None
    paths: tuple[str, ...] = ()
    scope_path: str | None = None
    focus: _Text | None = None
    agents: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    models: dict[str, str] = {}
    rounds: int | None = Field(default=None, ge=1, le=MAX_ROUNDS)
    extended: bool = False
    mode: Literal["revise", "critique"] = "revise"
    timeout: float = Field(default=600, gt=0)
    grace: float | None = Field(default=None, ge=0)
    min_seats: int | None = Field(default=None, ge=1)
    max_parts: int = Field(default=5, ge=1)
    research: bool = True
    fresh: bool = False
    only_persons_dismiss: bool = False
    """For a verdict that is acted on unattended, where no agent's dismissal may carry over."""

    @property
    def last_round(self) -> int:
        workflow = WORKFLOWS[self.workflow]
        return self.rounds or (workflow.extended_rounds if self.extended else workflow.rounds)

    @property
    def selection(self) -> Selection:
        kind = WORKFLOWS[self.workflow].subject
        return Selection(
            cwd=self.cwd,
            change=kind == "target",
            target=(self.subject or None) if kind == "target" else None,
            plan_path=self.subject if kind == "plan path" else None,
            base=self.base,
            paths=self.paths,
            scope_path=self.scope_path,
            max_parts=self.max_parts,
        )


def check_options(**given: Any) -> RunOptions:
    """Options from a caller's arguments, where None means "not given"."""
    try:
        options = RunOptions(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise UsageError(describe_invalid(error), remedy="Correct that option") from None
    if inert(str(options.cwd)) != str(options.cwd):
        raise UsageError(
            f"The folder {inert(str(options.cwd))} has a name that is not plain UTF-8 text",
            remedy="Rename it",
        )
    kind = WORKFLOWS[options.workflow].subject
    if kind != "target" and not options.subject:
        raise UsageError(f"`{options.workflow}` has no {kind}", remedy="Give one as its subject")
    if kind != "target" and options.base:
        raise UsageError("Only a review has a base", remedy="Leave the base out")
    return options


def parse_models(choices: list[str]) -> dict[str, str]:
    """Models by seat, from `SEAT=ID` pairs."""
    models = {}
    for choice in choices:
        seat, _, model = (word.strip() for word in choice.partition("="))
        if not (seat and model):
            raise UsageError(f"{choice!r} does not name a seat and a model", remedy="Use SEAT=ID")
        models[seat] = model
    return models
