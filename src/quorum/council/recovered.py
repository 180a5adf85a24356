"""What a pull request's comments say of earlier reviews, as plain data.

Any workflow of the repository can write such comments. So a recovered row is only ever a claim that
something is open: it is never refuted, and it vouches for no coverage.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from quorum.core.replies.answers import Finding
from quorum.council.rows.matrix import Citation, Code
from quorum.material.model import PullRequest


class RowOrigin(BaseModel):
    """How a row stood when it was posted. It is a stored format: add fields only with defaults."""

    id: str
    run_id: Annotated[str, Field(pattern=r"^[0-9a-z]{1,32}$")]
    digest: str = ""
    """The digest of the material on which it was raised."""
    path: str | None = None
    code: Code | None = None
    citation: Citation = "none"
    blocks: bool = False
    refuted: bool = False
    support: int = 1
    raiser: Literal["seat", "host", "product"] = "seat"


class RecoveredRow(RowOrigin):
    findings: list[Finding]
    reported_closed: bool = False


class ResolvedThread(BaseModel):
    """A person who may dismiss rows has resolved the thread of this one."""

    login: str
    row: RecoveredRow


@dataclass(frozen=True)
class Recovered:
    rows: list[RecoveredRow] = field(default_factory=list)
    """The oldest comes first."""
    resolved: list[ResolvedThread] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


Recover = Callable[[PullRequest], Recovered]
"""Reads a pull request's comments. The council itself knows nothing of how reviews are posted."""
