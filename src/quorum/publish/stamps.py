"""Defines the hidden stamp in which each posted text ends.

Stamps are a stored format: add fields only with defaults.
"""

import re
from base64 import b64decode, b64encode
from typing import Literal, Self

from pydantic import BaseModel

from quorum.core.replies.answers import Severity, severity_rank
from quorum.core.text import one_line
from quorum.council.recovered import TITLE_CHARACTERS, RowOrigin
from quorum.council.rows.matrix import HOST
from quorum.council.view.result import Result, ShownRow
from quorum.github.pulls import Remark
from quorum.report.alerts import code_key, digest

DETAIL_CHARACTERS = 600
MEMBERS = 6
_STAMP = re.compile(r"<!-- code-quorum:1 ([A-Za-z0-9+/=]+) -->")

Ending = Literal["fixed", "gone", "refuted", "withdrawn"]
Words = tuple[str, str]
"""A finding's title and detail."""


class Fingerprint(BaseModel):
    """The code alone would hide a second bug on one line, so a row's words are kept too."""

    code: str
    severity: Severity
    words: list[Words]
    severities: list[Severity] = []
    """There is one for each entry of `words`."""
    origin: RowOrigin | None = None
    """With this, a runner that has no state can take the row up again."""
    continues: str | None = None
    """This is the key under which the row was first posted."""
    replaces: list[str] = []
    """These are the keys of the row's earlier threads, which can no longer dismiss it."""

    @classmethod
    def of(cls, result: Result, row: ShownRow) -> Self:
        said = dict(list(words_of(row).items())[:MEMBERS])
        return cls(
            code=code_key(row),
            severity=row.severity,
            words=list(said),
            severities=list(said.values()),
            origin=_origin(result, row),
        )

    @property
    def key(self) -> str:
        return digest(self.code, *([self.origin.run_id, self.origin.id] if self.origin else []))

    @property
    def first_key(self) -> str:
        """Return a key that all the postings of one row share."""
        return self.continues or self.key


class Stamp(BaseModel):
    rows: list[Fingerprint] = []
    run: str | None = None
    """On a review's body, this is equal when the same result of the same run is posted."""
    outcome: str | None = None
    """On a review's body, this is equal for the same verdict on the same commit."""
    closed: list[str] = []
    """These are the keys of the earlier rows that this text reports as closed."""
    endings: dict[str, Ending] = {}
    """This says how each of those rows ended."""
    grounds: list[str] = []
    """On a reply that a row is fixed, these identify each changed file as it then was."""
    offers: list[str] = []
    """These identify the rows whose patches this text offers."""
    summarises: str | None = None
    """Only the summary comment has this: the commit that it is about."""

    def __str__(self) -> str:
        data = self.model_dump_json(exclude_defaults=True).encode()
        return f"<!-- code-quorum:1 {b64encode(data).decode()} -->"


def stamp_of(remark: Remark) -> Stamp | None:
    # Only the last line is ours for certain: quoted code above it can imitate a stamp.
    found = _STAMP.fullmatch((remark.body or "").rstrip().rpartition("\n")[2])
    try:
        return Stamp.model_validate_json(b64decode(found[1])) if found else None
    except ValueError:
        return None


def words_of(row: ShownRow) -> dict[Words, Severity]:
    """Return what the members say, the most serious first, and among equals the row's title."""
    said: dict[Words, Severity] = {}
    for member in sorted(
        row.members, key=lambda each: (severity_rank(each.severity), each.title != row.title)
    ):
        title = one_line(member.title, TITLE_CHARACTERS)
        detail = one_line(member.detail or "", DETAIL_CHARACTERS)
        said.setdefault((title, detail), member.severity or "medium")
    return said


def _origin(result: Result, row: ShownRow) -> RowOrigin:
    labels = {member.label for member in row.members}
    return RowOrigin(
        id=row.id,
        run_id=result.run_id,
        digest=result.receipt.digest if row.raised_by or row.votes else "",
        path=row.path,
        code=row.code,
        citation=row.citation,
        blocks=row.blocks,
        disputed=row.disputed,
        support=len({*row.raised_by, *row.confirmed_by}),
        raiser="host" if labels == {HOST} else "product" if labels == {"quorum"} else "seat",
    )
