"""Remembers earlier reviews on the pull request itself, since a CI runner keeps no state.

Each text that is posted ends in a stamp. Stamps are a stored format: add fields only with defaults.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel

from quorum.core.answers import Finding, Severity, severity_rank
from quorum.core.text import one_line
from quorum.council.grouping.same_issue import same_issue
from quorum.council.view.result import ShownRow
from quorum.github.pulls import Remark
from quorum.report.alerts import code_key

_STAMP = re.compile(r"<!-- code-quorum:1 ([A-Za-z0-9+/=]+) -->")
_ACTIONS = "github-actions[bot]"
_TITLE_CHARACTERS = 200
_DETAIL_CHARACTERS = 600
_MEMBERS = 6


class Fingerprint(BaseModel):
    """The code alone would hide a second bug on one line, so a row's words are kept too."""

    code: str
    severity: Severity
    words: list[tuple[str, str]]

    @classmethod
    def of(cls, row: ShownRow) -> Self:
        return cls(code=code_key(row), severity=row.severity, words=_words(row)[:_MEMBERS])


class Stamp(BaseModel):
    rows: list[Fingerprint] = []
    run: str | None = None
    """On a review's body, this is equal when the same result of the same run is posted."""
    outcome: str | None = None
    """On a review's body, this is equal for the same verdict on the same commit."""

    def __str__(self) -> str:
        data = self.model_dump_json(exclude_defaults=True).encode()
        return f"<!-- code-quorum:1 {b64encode(data).decode()} -->"


@dataclass(frozen=True)
class PostedRow:
    url: str
    extent: Literal["whole", "part"]
    """This is `part` if the row is more serious now, or a member says something new."""


class Memory:
    def __init__(self, reviews: list[Remark], comments: list[Remark], login: str | None) -> None:
        self.reviews = list(_stamps(reviews, login))
        self._by_code: dict[str, list[tuple[Fingerprint, str]]] = {}
        for stamp, url in [*_stamps(comments, login), *self.reviews]:
            for row in stamp.rows:
                self._by_code.setdefault(row.code, []).append((row, url))

    def posted(self, row: ShownRow) -> PostedRow | None:
        earlier = self._by_code.get(code_key(row), [])
        matches = [
            [(old, url) for old, url in earlier if _rewords(words, old)] for words in _words(row)
        ]
        found = [match for member in matches for match in member]
        if not found:
            return None
        worse = all(severity_rank(row.severity) < severity_rank(old.severity) for old, _ in found)
        return PostedRow(found[0][1], "whole" if all(matches) and not worse else "part")


def _words(row: ShownRow) -> list[tuple[str, str]]:
    said = (
        (
            one_line(member.title, _TITLE_CHARACTERS),
            one_line(member.detail or "", _DETAIL_CHARACTERS),
        )
        for member in row.members
    )
    return sorted(set(said))


def _rewords(words: tuple[str, str], old: Fingerprint) -> bool:
    new = Finding(title=words[0], detail=words[1])
    return any(same_issue(Finding(title=title, detail=detail), new) for title, detail in old.words)


def _stamps(remarks: Iterable[Remark], login: str | None) -> Iterator[tuple[Stamp, str]]:
    for remark in remarks:
        # Only the last line is ours for certain: quoted code above it can imitate a stamp.
        found = _STAMP.fullmatch((remark.body or "").rstrip().rpartition("\n")[2])
        if found and remark.user and _could_be_us(remark.user.login, login):
            try:
                stamp = Stamp.model_validate_json(b64decode(found[1]))
            except ValueError:
                continue
            yield stamp, remark.html_url


def _could_be_us(author: str, login: str | None) -> bool:
    """Trust only our own stamps, so that a stranger's comment cannot silence a finding."""
    return author in (login, _ACTIONS) if login else author.endswith("[bot]")
