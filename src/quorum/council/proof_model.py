"""Defines a proof as a seat writes it, and as it is stored with its row once it has run."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel

from quorum.core.replies.answers import ModelOutput, ReplyKind, closed_object

DEFECT_SEEN, CODE_BEHAVES = 10, 0

ProofStatus = Literal["regression", "shown", "not-shown", "broken"]
_TEXT = {"type": "string"}


class Script(ModelOutput):
    row: str
    path: str
    content: str
    command: list[str]


class Proofs(ReplyKind):
    proofs: list[Script]

    served_by_helper: ClassVar[bool] = True
    wire_schema: ClassVar[dict[str, Any]] = closed_object(
        proofs={
            "type": "array",
            "items": closed_object(
                row=_TEXT, path=_TEXT, content=_TEXT, command={"type": "array", "items": _TEXT}
            ),
        }
    )


class Execution(BaseModel):
    exit_code: int | None
    """It is None if the script could not start, or was stopped."""
    ending: str
    """How it ended, as in "exited with status 1"."""
    output: str = ""


class Proof(BaseModel):
    """A script and what it did. Its JSON is public."""

    status: ProofStatus
    path: str
    content: str
    command: list[str]
    head: Execution
    base: Execution | None = None
    """It is None unless the script saw the defect on the head, and there is a base."""
    rerun: bool = False
    """An earlier review wrote the script, and this one has run it again."""

    @property
    def sees_defect(self) -> bool:
        return self.status in ("regression", "shown")

    def rewritten(self, rewrite: Callable[[str], str]) -> Self:
        """Return a copy with all that a seat wrote or printed passed through `rewrite`."""
        words: dict[str, object] = {"path": rewrite(self.path), "content": rewrite(self.content)}
        words["command"] = list(map(rewrite, self.command))
        for name, ran in (("head", self.head), ("base", self.base)):
            if ran:
                said = {"ending": rewrite(ran.ending), "output": rewrite(ran.output)}
                words[name] = ran.model_copy(update=said)
        return self.model_copy(update=words)


def status_of(head: Execution, base: Execution | None) -> ProofStatus:
    if head.exit_code == DEFECT_SEEN:
        return "regression" if base and base.exit_code == CODE_BEHAVES else "shown"
    return "not-shown" if head.exit_code == CODE_BEHAVES else "broken"
