"""What a pull request's comments say of earlier reviews, as plain data.

Any workflow of the repository can write such comments. So a recovered row brings no votes, and
vouches for no coverage.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from quorum.core.replies.answers import Finding, severity_rank
from quorum.core.text import one_line
from quorum.council.rows.matrix import Citation, Code, Row
from quorum.material.model import PullRequest

TITLE_CHARACTERS = 200
"""A title is clipped to this length when it is posted."""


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
    disputed: bool = False
    refuted: bool = False
    support: int = 1
    raiser: Literal["seat", "host", "product"] = "seat"


class RecoveredRow(RowOrigin):
    findings: list[Finding]
    reported_closed: bool = False

    @property
    def is_ours(self) -> bool:
        return self.raiser == "product"


class ResolvedThread(BaseModel):
    """A person who may dismiss rows has resolved the thread of this one."""

    login: str
    row: RecoveredRow

    def covers(self, row: Row) -> bool:
        """Say whether this is the thread of an earlier row that nobody raises.

        A thread shows only some of its row's words, clipped, and outlasts edits to the row's code.
        """
        titles = {one_line(member.title, TITLE_CHARACTERS) for member in row.members}
        shown = (each for each in self.row.findings if each.title in titles)
        is_row = (self.row.id, self.row.path) == (row.id, row.lead.path) and not row.raisers
        return is_row and any(
            severity_rank(f.severity) <= severity_rank(row.severity) for f in shown
        )


@dataclass(frozen=True)
class Recovered:
    rows: list[RecoveredRow] = field(default_factory=list)
    """The oldest comes first."""
    resolved: list[ResolvedThread] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


Recover = Callable[[PullRequest], Recovered]
"""Reads a pull request's comments. The council itself knows nothing of how reviews are posted."""
