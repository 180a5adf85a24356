"""Remembers earlier reviews on the pull request itself, since a CI runner keeps no state.

Each text that is posted ends in a stamp. Stamps are a stored format: add fields only with defaults.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel

from quorum.core.masking import mask_text, safe_line
from quorum.core.replies.answers import Finding, Severity, severity_rank
from quorum.core.text import one_line
from quorum.council.grouping.same_issue import same_issue
from quorum.council.recovered import RecoveredRow, RowOrigin
from quorum.council.rows.matrix import HOST, EarlierRow
from quorum.council.view.result import Result, ShownRow
from quorum.github.pulls import PullApi, Remark, own_login
from quorum.report.alerts import code_key, digest

_STAMP = re.compile(r"<!-- code-quorum:1 ([A-Za-z0-9+/=]+) -->")
_ROW_ID = re.compile(r"F[1-9][0-9]{0,3}")
_ACTIONS = "github-actions[bot]"
_TITLE_CHARACTERS = 200
_DETAIL_CHARACTERS = 600
_CODE_CHARACTERS = 5_000
_MEMBERS = 6


class Fingerprint(BaseModel):
    """The code alone would hide a second bug on one line, so a row's words are kept too."""

    code: str
    severity: Severity
    words: list[tuple[str, str]]
    severities: list[Severity] = []
    """There is one for each entry of `words`."""
    origin: RowOrigin | None = None
    """With this, a runner that has no state can take the row up again."""

    @classmethod
    def of(cls, result: Result, row: ShownRow) -> Self:
        said = dict(list(_words(row).items())[:_MEMBERS])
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


class Stamp(BaseModel):
    rows: list[Fingerprint] = []
    run: str | None = None
    """On a review's body, this is equal when the same result of the same run is posted."""
    outcome: str | None = None
    """On a review's body, this is equal for the same verdict on the same commit."""
    closed: list[str] = []
    """These are the keys of the earlier rows that this text reports as closed."""

    def __str__(self) -> str:
        data = self.model_dump_json(exclude_defaults=True).encode()
        return f"<!-- code-quorum:1 {b64encode(data).decode()} -->"


@dataclass(frozen=True)
class PostedRow:
    url: str
    extent: Literal["whole", "part"]
    """This is `part` if the row is more serious now, or a member says something new."""


@dataclass(frozen=True)
class Posted:
    row: Fingerprint
    remark: Remark

    @property
    def opens_thread(self) -> bool:
        return self.remark.path is not None and self.remark.in_reply_to_id is None


class Memory:
    def __init__(self, reviews: list[Remark], comments: list[Remark], login: str | None) -> None:
        self.login = login
        bodies = list(_stamps(reviews, login))
        stamps = [*_stamps(comments, login), *bodies]
        self.reviews = [(stamp, remark.html_url) for stamp, remark in bodies]
        self.rows = [Posted(row, remark) for stamp, remark in stamps for row in stamp.rows]
        self.closed = {key for stamp, _ in stamps for key in stamp.closed}
        # Anyone's stamped reply counts here: it closes nothing, and only rules a dismissal out.
        self._answered = {each.in_reply_to_id for each in comments if _stamp_of(each)}

    def posted(self, row: ShownRow) -> PostedRow | None:
        """Find what was said of the row. One that was closed and has come back is news."""
        earlier = [each for each in self._on_code_of(row) if each.row.key not in self.closed]
        firsts = [next(_saying(words, earlier), None) for words in _words(row)]
        if not (found := next(filter(None, firsts), None)):
            return None
        matches = (old for words in _words(row) for old in _saying(words, earlier))
        worse = all(_is_worse(row, old.row) for old in matches)
        extent: Literal["whole", "part"] = "whole" if all(firsts) and not worse else "part"
        return PostedRow(found.remark.html_url, extent)

    def closed_by(self, result: Result) -> list[tuple[EarlierRow, Posted]]:
        """Pair the rows that the run has closed with each text that raised them."""
        pairs = [
            (row, old)
            for row in result.no_longer_raised
            for old in self.rows
            if old.row.origin and old.row.origin.path == row.path
            if _has_title(old.row, one_line(row.title, _TITLE_CHARACTERS), row.id)
        ]
        keys = {old.row.key for _, old in pairs}
        standing = {
            old.row.key
            for row in result.rows
            for old in self._on_code_of(row)
            if old.row.key in keys and any(_rewords(words, old.row) for words in _words(row))
        }
        return [(row, old) for row, old in pairs if old.row.key not in standing]

    def was_answered(self, posted: Posted) -> bool:
        return posted.remark.id in self._answered

    def recovered(self, posted: Posted) -> RecoveredRow | None:
        """Return the row as data for the council, masked and bounded like any other's words."""
        row = posted.row
        findings = [
            Finding(
                title=safe_line(title, _TITLE_CHARACTERS),
                detail=safe_line(detail, _DETAIL_CHARACTERS) or None,
                severity=severity,
            )
            for (title, detail), severity in zip(row.words[:_MEMBERS], row.severities, strict=False)
        ]
        if row.origin is None or not findings:
            return None
        origin = row.origin.model_copy(deep=True)
        # A row with an id that we would not give is still open, and gets a free one if need be.
        origin.id = origin.id if _ROW_ID.fullmatch(origin.id) else "F1"
        if origin.code:
            origin.code.text = mask_text(origin.code.text)[0][:_CODE_CHARACTERS]
        closed = row.key in self.closed
        return RecoveredRow(**dict(origin), findings=findings, reported_closed=closed)

    def _on_code_of(self, row: ShownRow) -> list[Posted]:
        if row.carried_from and not row.code:
            # The code that it cited has been edited, so only its file is known.
            return [old for old in self.rows if old.row.origin and old.row.origin.path == row.path]
        key = code_key(row)
        return [old for old in self.rows if old.row.code == key]


async def read_memory(api: PullApi) -> Memory:
    reviews, comments = await api.remarks("reviews"), await api.remarks("comments")
    has_stamps = any(map(_stamp_of, [*reviews, *comments]))
    return Memory(reviews, comments, await own_login(api.github) if has_stamps else None)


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
        refuted=row.refuted,
        support=len({*row.raised_by, *row.confirmed_by}),
        raiser="host" if labels == {HOST} else "product" if labels == {"quorum"} else "seat",
    )


def _words(row: ShownRow) -> dict[tuple[str, str], Severity]:
    """Return what the members say, the most serious first, and among equals the row's title."""
    said: dict[tuple[str, str], Severity] = {}
    for member in sorted(
        row.members, key=lambda each: (severity_rank(each.severity), each.title != row.title)
    ):
        title = one_line(member.title, _TITLE_CHARACTERS)
        detail = one_line(member.detail or "", _DETAIL_CHARACTERS)
        said.setdefault((title, detail), member.severity or "medium")
    return said


def _is_worse(row: ShownRow, old: Fingerprint) -> bool:
    has_begun_to_block = row.blocks and not (old.origin and old.origin.blocks)
    return has_begun_to_block or severity_rank(row.severity) < severity_rank(old.severity)


def _has_title(old: Fingerprint, title: str, row_id: str) -> bool:
    """A closed row has only its title left, so a rewording counts only under the same id."""
    same_id = old.origin is not None and old.origin.id == row_id
    return any(title == said for said, _ in old.words) or (same_id and _rewords((title, ""), old))


def _saying(words: tuple[str, str], earlier: list[Posted]) -> Iterator[Posted]:
    """Yield the very same words first. They are the usual case, and comparing the rest is slow."""
    yield from (old for old in earlier if words in old.row.words)
    yield from (old for old in earlier if words not in old.row.words and _rewords(words, old.row))


def _rewords(words: tuple[str, str], old: Fingerprint) -> bool:
    new = Finding(title=words[0], detail=words[1])
    return any(same_issue(Finding(title=title, detail=detail), new) for title, detail in old.words)


def _stamps(remarks: Iterable[Remark], login: str | None) -> Iterator[tuple[Stamp, Remark]]:
    for remark in remarks:
        if remark.user and _could_be_us(remark.user.login, login) and (stamp := _stamp_of(remark)):
            yield stamp, remark


def _stamp_of(remark: Remark) -> Stamp | None:
    # Only the last line is ours for certain: quoted code above it can imitate a stamp.
    found = _STAMP.fullmatch((remark.body or "").rstrip().rpartition("\n")[2])
    try:
        return Stamp.model_validate_json(b64decode(found[1])) if found else None
    except ValueError:
        return None


def _could_be_us(author: str, login: str | None) -> bool:
    """Trust only our own stamps, so that a stranger's comment cannot silence a finding."""
    return author in (login, _ACTIONS) if login else author.endswith("[bot]")
