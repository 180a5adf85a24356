"""Remembers earlier reviews by their stamps on the pull request, since a runner keeps no state."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from quorum.core.replies.answers import Finding, severity_rank
from quorum.core.text import one_line
from quorum.council.grouping.same_issue import same_issue
from quorum.council.recovered import TITLE_CHARACTERS
from quorum.council.view.result import Result, ShownRow
from quorum.github.pulls import PullApi, Remark, own_login
from quorum.publish.stamps import Ending, Fingerprint, Stamp, Words, stamp_of, words_of
from quorum.report import alerts
from quorum.report.alerts import code_key

_ACTIONS = "github-actions[bot]"


@dataclass(frozen=True)
class Posted:
    row: Fingerprint
    remark: Remark

    @property
    def opens_thread(self) -> bool:
        return self.remark.path is not None and self.remark.in_reply_to_id is None

    def is_row(self, run_id: str | None, row_id: str) -> bool:
        origin = self.row.origin
        return origin is not None and (origin.run_id, origin.id) == (run_id, row_id)


@dataclass(frozen=True)
class PostedRow:
    url: str
    has_news: bool
    """The row is more serious now, or newly disputed, or a member says something new."""
    needs_thread: bool
    """The row blocks, and resolving none of its threads would dismiss it."""


@dataclass(frozen=True)
class Closing:
    """A run has ended the row that this text raised."""

    posted: Posted
    row_id: str
    ending: Ending
    reason: str | None


class Memory:
    def __init__(self, reviews: list[Remark], comments: list[Remark], login: str | None) -> None:
        self.login = login
        bodies, inline = list(self.stamped(reviews)), list(self.stamped(comments))
        stamps = [*inline, *bodies]
        self.reviews = [(stamp, remark.html_url) for stamp, remark in bodies]
        self.replies = {r.in_reply_to_id: stamp for stamp, r in inline if r.in_reply_to_id}
        self.rows = [Posted(row, remark) for stamp, remark in stamps for row in stamp.rows]
        self.closed = {key for stamp, _ in stamps for key in stamp.closed}
        self.endings = {key: how for stamp, _ in stamps for key, how in stamp.endings.items()}
        self.offers = {key for stamp, _ in stamps for key in stamp.offers}
        self.replaced = {key for each in self.rows for key in each.row.replaces}
        # Anyone's stamped reply counts here: it closes nothing, and only rules a dismissal out.
        self._answered = {each.in_reply_to_id for each in comments if stamp_of(each)}

    def stamped(self, remarks: Iterable[Remark]) -> Iterator[tuple[Stamp, Remark]]:
        """Trust only our own stamps, so that a stranger's comment cannot silence a finding."""
        for remark in remarks:
            author = remark.user.login if remark.user else ""
            is_ours = author in (self.login, _ACTIONS) if self.login else author.endswith("[bot]")
            if is_ours and (stamp := stamp_of(remark)):
                yield stamp, remark

    def posted(self, row: ShownRow) -> PostedRow | None:
        """Find what was said of the row. One that was closed and has come back is news."""
        over = self.closed | self.replaced
        earlier = [each for each in self._on_code_of(row) if each.row.key not in over]
        sayings = [_saying(words, earlier) for words in words_of(row)]
        if not (matches := [old for saying in sayings for old in saying]):
            return None
        equals = [old for old in matches if not _is_worse(row, old.row)]
        was_disputed = any(old.row.origin and old.row.origin.disputed for old in matches)
        # The seats have held the row against the dismissal that `resembles` names.
        held = row.resembles
        threads = [
            old
            for old in equals
            if old.opens_thread and not (held and old.is_row(held.run_id, held.row))
        ]
        return PostedRow(
            (threads or matches)[0].remark.html_url,
            has_news=not (all(sayings) and equals) or (row.disputed and not was_disputed),
            needs_thread=row.blocks and not threads,
        )

    def postings_of(self, row: ShownRow) -> list[Posted]:
        """Return every text that raised the row, in whatever words and on whatever code."""
        on_code = self._on_code_of(row)
        same = [old for words in words_of(row) for old in _saying(words, on_code)]
        carried = [old for old in self.rows if old.is_row(row.carried_from, row.id)]
        return self._with_their_kin([*carried, *same])

    def plainly_of(self, row: ShownRow) -> list[Posted]:
        """Return the texts with the row's id or its very words. This is quick for any number."""
        words, key = words_of(row).keys(), code_key(row)
        return self._with_their_kin(
            old
            for old in self.rows
            if (old.row.code == key and not words.isdisjoint(old.row.words))
            or (old.row.origin and (old.row.origin.id, old.row.origin.path) == (row.id, row.path))
        )

    def closed_by(self, result: Result) -> list[Closing]:
        """Return each text that raised a row which this run has ended."""
        closings = [
            Closing(old, row.id, row.outcome, row.reason)
            for row in result.no_longer_raised
            for old in self._with_their_kin(
                old
                for old in self.rows
                if old.row.origin and old.row.origin.path == row.path
                if _has_title(old.row, one_line(row.title, TITLE_CHARACTERS), row.id)
            )
        ]
        for row in (row for row in result.rows if row.refuted):
            reasons = (vote.reason for vote in row.votes if vote.vote == "refute")
            reason = max(reasons, key=len, default=None)
            how: Ending = "withdrawn" if row.set_aside == "withdrawn" else "refuted"
            # A refutation of edited code says nothing of the code that was posted.
            closings += [
                Closing(old, row.id, how if old.row.code == code_key(row) else "gone", reason)
                for old in self.postings_of(row)
            ]
        standing = (row for row in result.rows if closings and not row.refuted)
        keys = {old.row.key for row in standing for old in self.postings_of(row)}
        return [each for each in closings if each.posted.row.key not in keys]

    def was_answered(self, posted: Posted) -> bool:
        return posted.remark.id in self._answered

    def _with_their_kin(self, postings: Iterable[Posted]) -> list[Posted]:
        keys = {each.row.first_key for each in postings}
        return [old for old in self.rows if old.row.first_key in keys]

    def _on_code_of(self, row: ShownRow) -> list[Posted]:
        if row.carried_from and not row.code:
            # The code that it cited has been edited, so only its file is known.
            return [old for old in self.rows if old.row.origin and old.row.origin.path == row.path]
        key = code_key(row)
        return [old for old in self.rows if old.row.code == key]


async def read_memory(api: PullApi) -> Memory:
    reviews, comments = await api.remarks("reviews"), await api.remarks("comments")
    has_stamps = any(map(stamp_of, [*reviews, *comments]))
    return Memory(reviews, comments, await own_login(api.github) if has_stamps else None)


def is_open(row: ShownRow) -> bool:
    """A refuted row counts towards the verdict, but nobody needs to act on it."""
    return alerts.is_open(row) and not row.refuted


def _is_worse(row: ShownRow, old: Fingerprint) -> bool:
    has_begun_to_block = row.blocks and not (old.origin and old.origin.blocks)
    return has_begun_to_block or severity_rank(row.severity) < severity_rank(old.severity)


def _has_title(old: Fingerprint, title: str, row_id: str) -> bool:
    """A closed row has only its title left, so a rewording counts only under the same id."""
    same_id = old.origin is not None and old.origin.id == row_id
    return any(title == said for said, _ in old.words) or (same_id and _rewords((title, ""), old))


def _saying(words: Words, earlier: list[Posted]) -> list[Posted]:
    """The very same words are the usual case, and comparing the rest is slow."""
    same = [old for old in earlier if words in old.row.words]
    found = same or [old for old in earlier if _rewords(words, old.row)]
    keys = {old.row.first_key for old in found}
    return [old for old in earlier if old.row.first_key in keys]


def _rewords(words: Words, old: Fingerprint) -> bool:
    new = Finding(title=words[0], detail=words[1])
    earlier = (Finding(title=title, detail=detail) for title, detail in old.words)
    return any(same_issue(each, new) for each in earlier)
