"""Rows of findings, and the rules for which of them count and which block."""

from typing import Literal, get_args

from pydantic import BaseModel

from quorum.core.replies.answers import Finding, Severity, VoteChoice, severity_rank
from quorum.council.proof_model import Proof

HOST = "host"
PERSON = "person"
# No seat's name can start with a bracket, so these stand for raisers that are not in the roster.
PRODUCT, EARLIER, EARLIER_HOST = "(quorum)", "(earlier)", "(earlier host)"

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
    def serious(self) -> bool:
        return self.severity in ("critical", "high")

    @property
    def is_earlier(self) -> bool:
        return self.seat in (EARLIER, EARLIER_HOST)

    @property
    def merit(self) -> tuple[object, ...]:
        """This sorts the best first. It ignores the seat, so equal answers give equal rows."""
        return (
            self.is_earlier,
            not self.serious,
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


class Carried(BaseModel):
    """What a row brings along from an earlier review of its line."""

    run_id: str
    state: Literal["blocking", "unverified", "refuted", "open"]
    support: int
    accepted: bool = False
    refutations: list[str] = []
    code: Code | None = None
    """The code that the row cited when it was last raised."""
    code_changed: bool = False
    file_changed: bool = False
    digest: str
    """The digest of the material on which a seat last raised or examined the row."""
    due: bool = False
    """Something has changed since then, and the seats of this run can see the row's file."""


class Row(BaseModel):
    id: str
    members: list[Member]
    """The best comes first."""
    votes: list[CastVote] = []
    """Only each examiner's latest vote is kept."""
    dismissed: Dismissal | None = None
    resembles: Dismissal | None = None
    """A dismissal on the same code that is too unlike this row to set it aside."""
    status: Literal["new", "still-open"] | None = None
    carried: Carried | None = None
    proof: Proof | None = None
    proof_call: int | None = None
    """The call of this run that the proof's script came from."""
    prover: str | None = None

    @property
    def number(self) -> int:
        return int(self.id[1:])

    @property
    def lead(self) -> Member:
        return self.members[0]

    @property
    def most_serious(self) -> Member:
        """The member that gives the row its severity. Examiners get its words."""
        return min(self.members, key=lambda member: severity_rank(member.severity))

    @property
    def severity(self) -> Severity:
        return self.most_serious.severity or "medium"

    @property
    def serious(self) -> bool:
        return self.most_serious.serious

    @property
    def raisers(self) -> set[str]:
        """Those that raised the row in this run."""
        return {member.seat for member in self.members if not member.is_earlier}

    def voters(self, choice: VoteChoice) -> set[str]:
        return {cast.seat for cast in self.votes if cast.vote == choice}

    @property
    def support(self) -> int:
        return len((self.raisers - self.voters("refute")) | self.voters("confirm"))

    @property
    def is_proved(self) -> bool:
        return self.proof is not None and self.proof.sees_defect

    @property
    def is_unshown(self) -> bool:
        """Its proof ran and saw nothing wrong, so even its raisers are asked about it."""
        return self.proof is not None and self.proof.status == "not-shown"

    @property
    def out_of_scope(self) -> bool:
        return all(member.out_of_scope for member in self.members)

    @property
    def counts(self) -> bool:
        # A slip in a citation must not lose a serious finding, so only an examiner can end one.
        disproved = self.refuted if self.serious else len(self.raisers) <= 1
        return not (self.out_of_scope or self.dismissed or (self._unfounded and disproved))

    @property
    def unverified(self) -> bool:
        """It is serious, but it rests on one false citation that no examiner has settled."""
        return self.counts and self.serious and self._unfounded and len(self.raisers) <= 1

    @property
    def refuted(self) -> bool:
        needed = self.support
        if carried := self.carried:
            if not self.raisers:
                return carried.state == "refuted"
            if self._earlier_refutation_stands:
                return True
            if self.cannot_be_refuted:
                return False
            needed = needed if carried.code_changed else max(needed, carried.support)
        if self.proof and self.proof.status == "regression":
            # The change may be intended, but a script that ran outweighs any single opinion.
            return not self.voters("confirm") and len(self.voters("refute")) >= max(needed, 2)
        return len(self.voters("refute")) >= max(needed, 1)

    @property
    def _earlier_refutation_stands(self) -> bool:
        """It may have rested on other code, such as a guard, so new support can outweigh it."""
        carried = self.carried
        if not carried or carried.state != "refuted" or carried.code_changed:
            return False
        outweighed = self.support > max(len(carried.refutations), carried.support)
        return not (outweighed or (carried.due and self.voters("confirm")))

    @property
    def cannot_be_refuted(self) -> bool:
        """It is a carried blocker that was accepted, or holds words that no examiner will see."""
        if not self.carried or self.carried.state != "blocking":
            return False
        return self.carried.accepted or any(member.is_earlier for member in self.members)

    @property
    def blocks(self) -> bool:
        return self.counts and self.serious and not self.refuted and not self.unverified

    @property
    def rank(self) -> tuple[object, ...]:
        status = (not self.counts, self.refuted, severity_rank(self.severity))
        return (*status, self.lead.seat == PRODUCT, -self.support, self.lead.merit)

    def for_seats(self) -> "Row | None":
        """Return the row as seats may see it, or None if no seat has ever raised it."""
        members = [each for each in self.members if each.seat not in (HOST, EARLIER_HOST, PRODUCT)]
        return self.model_copy(update={"members": members}) if members else None

    @property
    def _unfounded(self) -> bool:
        was_blocking = self.carried is not None and self.carried.state == "blocking"
        if self.voters("confirm") - self.raisers or self.is_proved or was_blocking:
            return False
        return all(member.citation == "false" for member in self.members)


class EarlierRow(BaseModel):
    """A row of an earlier review that this one has closed."""

    id: str
    title: str
    severity: Severity
    path: str | None
    outcome: Literal["fixed", "gone"] = "gone"
    """Examiners checked a `fixed` row. A `gone` one closed unchecked, since its code changed."""
    reason: str | None = None


class Matrix(BaseModel):
    rows: list[Row] = []
    labels: dict[str, str] = {}
    """The letter of each seat that has answered."""
    merged_calls: list[int] = []
    host_merged: bool = False
    previous_run: str | None = None
    no_longer_raised: list[EarlierRow] = []
    closed: list[Row] = []
    """The rows behind `no_longer_raised`. A seat that answers late can open one again."""
    closed_before: list[Row] = []
    """Blockers that earlier reviews of the line closed. One returns if its fix is undone."""
    set_aside: list[Row] = []
    """Earlier rows that do not count. They keep their ids, and return if a dismissal is undone."""
    last_number: int = 0
    """The highest id that the line has used, so that none is used twice."""
