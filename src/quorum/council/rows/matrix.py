"""Defines the rows of a run, as they are stored. `standing.py` decides which of them block."""

from typing import Literal, get_args

from pydantic import BaseModel

from quorum.core.replies.answers import Finding, Severity, VoteChoice, severity_rank
from quorum.core.text import key_of
from quorum.council.proof_model import Proof

HOST = "host"
PERSON = "person"
# No seat's name can start with a bracket, so these stand for raisers that are not in the roster.
PRODUCT, EARLIER, EARLIER_HOST = "(quorum)", "(earlier)", "(earlier host)"

Citation = Literal["verified", "moved", "unquoted", "none", "false"]
"""The best comes first."""
SetAside = Literal["refuted", "withdrawn", "fixed", "dismissed", "out-of-scope"]
Mark = tuple[str, str]
"""A path, and the sign and hash of a line that a change adds or removes there."""


class Code(BaseModel):
    """The lines that a citation points at."""

    text: str
    line: int
    removed: bool = False
    """They are lines that the diff removes, so `line` counts in the old file."""
    anchor: str
    """A hash that survives a move of these lines, but no edit of them."""


class Claim(Finding):
    unredacted: str | None = None
    """The `claim` of the words as they were said, before names were taken out of them."""

    @property
    def claim(self) -> str:
        return self.unredacted or key_of(*f"{self.title} {self.detail or ''}".casefold().split())


class Member(Claim):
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
    saw: str | None = None
    """The row's `wording` when the seat was asked. Votes from before 0.3.0 have none."""
    withdraws: bool = False
    """The seat supported the row until this vote."""
    only_reviews: bool = False
    """The seat cannot vote, so this was read from its review. With `unsure`, it abstains."""
    hidden: bool = False
    """The vote is from an earlier run, and its seat must not be shown in this one."""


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


class Ground(BaseModel):
    """Something that edits did, on which the setting aside of a row rests."""

    path: str
    """This is empty for the whole project."""
    lines: str = ""
    """This is empty for the whole file."""
    state: str
    """How often the lines stood in the file, or else the hash of the whole."""


class Carried(BaseModel):
    """What a row brings along from the record."""

    run_id: str
    judged_at: float = 0
    digest: str
    """Identifies the content on which the row was last supported."""
    marks: list[Mark] = []
    """The cited lines of the change, or a sample of the change if the row cites none of them."""
    code: Code | None = None
    code_changed: bool = False
    changed: bool = False
    """The project has changed since the row was last supported."""
    due: bool = False
    """The row is examined whatever `--rounds` says."""
    rest: SetAside | Literal["gone"] | None = None
    """An earlier review ended the row in this way, which holds unless it is raised again."""
    grounds: list[Ground] = []
    later_edits: list[Ground] = []
    """The edits since the row ended. If it is examined again, that judgement rests on them too."""
    refutations: list[str] = []
    votes: list[CastVote] = []
    """What seats said on this very content. A blind finding is a `confirm` of round 1."""
    raisers: list[str] = []
    accepted: bool = False
    dismissal: Dismissal | None = None
    """The dismissal that the earlier review weighed."""
    was_dismissed: bool = False
    challenged: bool = False
    """Whether that dismissal covers the row is still the question."""


class Challenge(BaseModel):
    """A serious finding stands at the place of a dismissed one, so the seats compare the two."""

    findings: list[Finding]
    code: str | None
    is_repeat: bool
    """The finding is the dismissed one word for word, on unchanged code."""


class Row(BaseModel):
    id: str
    key: str = ""
    """Identifies the row in the record, where ids repeat."""
    members: list[Member]
    """The best comes first."""
    votes: list[CastVote] = []
    """Only each examiner's latest vote is kept."""
    dismissed: Dismissal | None = None
    resembles: Dismissal | None = None
    """A dismissal at the row's place that does not cover the row by itself."""
    challenge: Challenge | None = None
    status: Literal["new", "still-open"] | None = None
    carried: Carried | None = None
    proof: Proof | None = None
    proof_call: int | None = None
    """The call of this run that the proof's script came from."""
    prover: str | None = None
    set_aside: SetAside | None = None
    blocks: bool = False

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
    def supporters(self) -> set[str]:
        withdrawn = {cast.seat for cast in self.votes if cast.withdraws}
        return (self.raisers | self.voters("confirm")) - withdrawn

    @property
    def claims(self) -> dict[str, Member]:
        """Each wording that has to be refuted before the row can be."""
        weighty = [member for member in self.members if member.serious] or self.members
        return {member.claim: member for member in reversed(weighty)}

    @property
    def wording(self) -> str:
        """This changes whenever the question about the row does."""
        return key_of(str(self.challenge and self.resembles), *sorted(self.claims))[:12]

    @property
    def is_ours(self) -> bool:
        return self.lead.seat == PRODUCT

    @property
    def is_proved(self) -> bool:
        return self.proof is not None and self.proof.sees_defect

    @property
    def is_unshown(self) -> bool:
        """Its proof ran and saw nothing wrong, so even its raisers are asked about it."""
        return self.proof is not None and self.proof.status == "not-shown"

    @property
    def is_dormant(self) -> bool:
        return bool(self.carried and self.carried.rest and not self.raisers)

    @property
    def refuted(self) -> bool:
        return self.set_aside in ("refuted", "withdrawn")

    @property
    def disputed(self) -> bool:
        return self.blocks and bool(self.voters("refute")) and not self.challenge

    @property
    def counts(self) -> bool:
        # A slip in a citation must not lose a serious finding.
        is_void = self.is_unfounded and (self.refuted if self.serious else len(self.raisers) <= 1)
        return (self.refuted or not self.set_aside) and not is_void

    @property
    def is_unfounded(self) -> bool:
        is_backed = self.voters("confirm") - self.raisers or self.is_proved
        return not is_backed and all(member.citation == "false" for member in self.members)

    @property
    def is_unverified(self) -> bool:
        return self.serious and not self.set_aside and self.is_unfounded and len(self.raisers) <= 1

    @property
    def rank(self) -> tuple[object, ...]:
        return (*self._standing, -len(self.supporters), self.lead.merit)

    @property
    def shown_rank(self) -> tuple[object, ...]:
        """Ids are given in the order of `rank`, and a later vote must not shuffle equal rows."""
        return (*self._standing, self.number)

    @property
    def _standing(self) -> tuple[object, ...]:
        return not self.counts, self.refuted, severity_rank(self.severity), self.is_ours

    def for_seats(self) -> "Row | None":
        """Return the row as seats may see it, or None if they may see none of its words."""
        members = [
            each
            for each in self.members
            if each.seat not in (HOST, PRODUCT) and (each.serious or each.seat != EARLIER_HOST)
        ]
        return self.model_copy(update={"members": members}) if members else None


class EarlierRow(BaseModel):
    """A row of an earlier review that this one has closed."""

    id: str
    title: str
    severity: Severity
    path: str | None
    outcome: Literal["fixed", "gone"] = "gone"
    """Examiners checked a `fixed` row. A `gone` one closed unchecked, since its code changed."""
    reason: str | None = None
    set_aside: SetAside | None = None


class Matrix(BaseModel):
    rows: list[Row] = []
    hidden: list[Row] = []
    """Earlier rows that have ended. They keep their ids, and can return."""
    labels: dict[str, str] = {}
    """The letter of each seat that has answered."""
    merged_calls: list[int] = []
    host_merged: bool = False
    previous_run: str | None = None
    no_longer_raised: list[EarlierRow] = []
    last_number: int = 0
    """The highest id that reviews of this work have used, so that none is used twice."""
    our_ids: dict[str, str] = {}
    """The id that each row of our own has had, by its anchor."""
