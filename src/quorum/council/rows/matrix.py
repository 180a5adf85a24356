"""Rows of findings, and the rules for which of them count and which block."""

from typing import Literal, get_args

from pydantic import BaseModel

from quorum.core.answers import Finding, Severity, VoteChoice, severity_rank

HOST = "host"
PERSON = "person"

Citation = Literal["verified", "moved", "unquoted", "none", "false"]
"""The best comes first."""


class Code(BaseModel):
    """The lines that a citation points at."""

    text: str
    line: int
    removed: bool = False
    """They are lines that the diff removes, so `line` counts in the old file."""
    anchor: str
    """A hash that survives a move of these lines, but no edit of them."""


class Member(Finding):
    """One raiser's own words, with the citation checked and its line corrected."""

    seat: str
    citation: Citation
    code: Code | None = None

    @property
    def merit(self) -> tuple[int, int, int, str]:
        """This sorts the best first. It ignores the seat, so equal answers give equal rows."""
        return (
            get_args(Citation).index(self.citation),
            severity_rank(self.severity),
            -len(self.detail or ""),
            self.model_dump_json(exclude={"seat"}),
        )


class CastVote(BaseModel):
    seat: str
    round: int
    vote: VoteChoice
    reason: str


class Decision(BaseModel):
    row: str
    decision: Literal["accept", "dismiss"]
    reason: str
    by: str


def carries_over(decided_by: str, severity: Severity) -> bool:
    """Say whether a dismissal holds later. Only a person may silence a row that could block."""
    return decided_by == PERSON or severity not in ("critical", "high")


class Dismissal(BaseModel):
    """A decision from an earlier run that still applies."""

    by: str
    reason: str
    run_id: str
    row: str


class Row(BaseModel):
    id: str
    members: list[Member]
    """The best comes first."""
    votes: list[CastVote] = []
    """Only each examiner's latest vote is kept."""
    dismissed: Dismissal | None = None
    status: Literal["new", "still-open"] | None = None

    @property
    def lead(self) -> Member:
        return self.members[0]

    @property
    def severity(self) -> Severity:
        return min((member.severity or "medium" for member in self.members), key=severity_rank)

    @property
    def raisers(self) -> set[str]:
        return {member.seat for member in self.members}

    def voters(self, choice: VoteChoice) -> set[str]:
        return {cast.seat for cast in self.votes if cast.vote == choice}

    @property
    def support(self) -> int:
        return len(self.raisers | self.voters("confirm"))

    @property
    def out_of_scope(self) -> bool:
        return all(member.out_of_scope for member in self.members)

    @property
    def counts(self) -> bool:
        invented = len(self.raisers) == 1 and self.lead.citation == "false"
        return not (self.out_of_scope or self.dismissed or invented)

    @property
    def serious(self) -> bool:
        return self.severity in ("critical", "high")

    @property
    def refuted(self) -> bool:
        return len(self.voters("refute")) >= self.support

    @property
    def blocks(self) -> bool:
        return self.counts and self.serious and not self.refuted

    @property
    def rank(self) -> tuple[object, ...]:
        status = (not self.counts, self.refuted, severity_rank(self.severity), -self.support)
        return (*status, self.lead.merit)

    def without_host(self) -> "Row | None":
        """Return the row as seats may see it, or None if only the host raised it."""
        members = [member for member in self.members if member.seat != HOST]
        return self.model_copy(update={"members": members}) if members else None


class EarlierRow(BaseModel):
    """A row of the previous review that this one did not raise."""

    id: str
    title: str
    severity: Severity
    path: str | None


class Matrix(BaseModel):
    rows: list[Row] = []
    labels: dict[str, str] = {}
    """The letter of each seat that has answered."""
    merged_calls: list[int] = []
    host_merged: bool = False
    previous_run: str | None = None
    no_longer_raised: list[EarlierRow] = []
