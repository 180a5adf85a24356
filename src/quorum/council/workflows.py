"""A workflow is a prompt (`prompts/NAME.md.j2`), a kind of material and its stages."""

from dataclasses import dataclass
from typing import Literal

WorkflowName = Literal["review", "plan", "validate", "assess", "brainstorm"]

MAX_ROUNDS = 4


@dataclass(frozen=True)
class Workflow:
    subject: Literal["target", "task", "plan path", "question", "topic"]
    rounds: int = 1
    extended_rounds: int = MAX_ROUNDS
    judges: bool = False
    """Whether its rows can block, so that it ends in a verdict."""
    divergent: bool = False
    """Whether it is grounded in research, and later rounds only comment on its rows."""


WORKFLOWS: dict[WorkflowName, Workflow] = {
    "review": Workflow("target", rounds=2, judges=True),
    "plan": Workflow("task"),
    "validate": Workflow("plan path", rounds=2, judges=True),
    "assess": Workflow("question"),
    "brainstorm": Workflow("topic", extended_rounds=2, divergent=True),
}
