"""Decides where each row goes: into a thread, into the body, or nowhere if it was said before."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from quorum.core.replies.answers import severity_rank
from quorum.core.text import counted
from quorum.council.view.result import Result, ShownRow
from quorum.github.pulls import Comment, FileComment, ReviewDraft
from quorum.publish import text
from quorum.publish.lines import DiffLines
from quorum.publish.memory import Memory, PostedRow, is_open
from quorum.publish.stamps import Fingerprint, Stamp
from quorum.publish.suggestions import Suggestion
from quorum.publish.text import size
from quorum.report import wording
from quorum.report.alerts import digest

# GitHub accepts 65,536 characters. The rest is for the headings and the stamp's own fields.
BODY_CHARACTERS = 64_000
# The rows shown in full leave this much room, so that later rows can at least be named.
_LIST_RESERVE = 15_000
# A review with many more tends to time out, or to meet the limit on creating content.
MAX_COMMENTS = 50
# Each of these takes a call of its own.
MAX_FILE_COMMENTS = 10


@dataclass(frozen=True)
class Drafter:
    result: Result
    memory: Memory
    repository_url: str
    cautions: list[str]

    def posted_at(self) -> str | None:
        """Return the address of an earlier review to which this one would add nothing."""
        mine, reviews = self._stamp(), self.memory.reviews
        if self._offers:
            return None
        if same := [url for stamp, url in reviews if stamp.run == mine.run]:
            return same[-1]
        if not reviews or reviews[-1][0].outcome != mine.outcome or mine.closed:
            return None
        has_news = any(_has_news(row, seen) for row, seen in self._open_rows)
        return None if has_news else reviews[-1][1]

    def file_comments(self, lines: DiffLines) -> dict[str, FileComment]:
        """Give a thread to each blocker that has no line in the diff, so it can be dismissed."""
        commit = str(self.result.receipt.head)
        comments: dict[str, FileComment] = {}
        # Only a review of the pull request itself reads its threads.
        for row, seen in self._open_rows if self.result.pull_request else ():
            if row.blocks and _wants_thread(seen) and not lines.place(row):
                words = text.on_a_file(self.result, row, self.repository_url)
                if (path := lines.nearest_file(row)) and len(comments) < MAX_FILE_COMMENTS:
                    body = self._thread(row, seen, words)
                    comments[row.id] = FileComment(commit_id=commit, path=path, body=body)
        return comments

    def draft(self, lines: DiffLines, on_files: Collection[str]) -> ReviewDraft:
        """`on_files` has the ids of the rows that got a comment on a file."""
        result = self.result
        comments: list[Comment] = []
        in_body: list[tuple[ShownRow, PostedRow | None]] = []
        known: list[str] = []
        for row, seen in (each for each in self._open_rows if each[0].id not in on_files):
            if _wants_thread(seen) and len(comments) < MAX_COMMENTS and (at := lines.place(row)):
                body = self._thread(row, seen, text.inline(result, row))
                comments.append(Comment(path=at[0], line=at[1], side=at[2], body=body))
            elif seen and not _has_news(row, seen):
                known.append(text.in_brief(result, row, seen.url))
            else:
                in_body.append((row, seen))
        threads, as_diffs = len(comments) + len(on_files), []
        for offer in self._offers:
            if len(comments) < MAX_COMMENTS and (suggestion := offer.as_suggestion(lines)):
                comments.append(suggestion)
            else:
                as_diffs.append(offer)
        body = self._body(threads, in_body, known, as_diffs)
        return ReviewDraft(commit_id=str(result.receipt.head), body=body, comments=comments)

    @cached_property
    def _open_rows(self) -> list[tuple[ShownRow, PostedRow | None]]:
        return [(row, self.memory.posted(row)) for row in self.result.rows if is_open(row)]

    @cached_property
    def _offers(self) -> list[Suggestion]:
        return Suggestion.all_new(self.result, self.memory)

    def _thread(self, row: ShownRow, seen: PostedRow | None, words: str) -> str:
        return f"{words}\n\n{Stamp(rows=[self._fingerprint(row, seen)])}"

    def _fingerprint(self, row: ShownRow, seen: PostedRow | None) -> Fingerprint:
        fingerprint, rank = Fingerprint.of(self.result, row), severity_rank(row.severity)
        # A lesser finding must not bring back a closed blocker.
        earlier = [
            old
            for old in self.memory.postings_of(row)
            if old.row.key not in self.memory.closed or rank <= severity_rank(old.row.severity)
        ]
        fingerprint.continues = earlier[0].row.first_key if earlier else None
        if _wants_thread(seen):
            threads = {old.row.key for old in earlier if old.opens_thread}
            fingerprint.replaces = sorted(threads - {fingerprint.key})
        return fingerprint

    def _body(
        self,
        threads: int,
        rows: list[tuple[ShownRow, PostedRow | None]],
        known: list[str],
        offers: list[Suggestion],
    ) -> str:
        result, stamp = self.result, self._stamp()
        blocks, closing = [text.opening(result, self.cautions)], text.closing(result)
        if threads:
            blocks.append(f"{counted(threads, 'new finding')} in comments on the diff.")
        room = BODY_CHARACTERS - size(*blocks, closing, str(stamp))
        named: list[str] = []
        for row, seen in rows:
            block = text.in_full(result, row, self.repository_url)
            fingerprint = self._fingerprint(row, seen)
            needed = size(block, str(Stamp(rows=[fingerprint])))
            if needed > room - _LIST_RESERVE:
                named.append(text.in_brief(result, row))
                continue
            room -= needed
            blocks.append(block)
            stamp.rows.append(fingerprint)
        for offer in offers:
            stamp.offers.append(offer.key)
            if size(block := offer.as_diff()) <= room - _LIST_RESERVE:
                room -= size(block, str(Stamp(offers=[offer.key])))
                blocks.append(block)
        closed = [text.in_brief(result, row) for row in result.rows if not is_open(row)]
        lists = {
            "More findings": named,
            "Posted before, still open": known,
            "No longer raised": [text.no_longer_raised(row) for row in result.no_longer_raised],
            "Set aside": closed,
        }
        unnamed = 0
        for heading, lines in lists.items():
            kept = [line for line in lines if (room := room - size(line)) >= 0]
            unnamed += len(lines) - len(kept)
            blocks += [f"### {heading}", "\n".join(kept)] if kept else []
        if named or unnamed:
            rest = f", and leaves out {counted(unnamed, 'row')}" if unnamed else ""
            blocks.append(
                f"This is shortened to fit{rest}. `quorum show {result.run_id}` has everything."
            )
        return "\n\n".join([*blocks, closing, str(stamp)])

    def _stamp(self) -> Stamp:
        result, memory = self.result, self.memory
        commits = str(result.receipt.base), str(result.receipt.head)
        outcome = digest(*commits, wording.verdict_line(result), *result.reasons)
        run = digest(result.run_id, outcome, *(row.id for row in result.rows if is_open(row)))
        endings = {each.posted.row.key: each.ending for each in memory.closed_by(result)}
        endings = {key: how for key, how in endings.items() if key not in memory.closed}
        return Stamp(run=run, outcome=outcome, closed=sorted(endings), endings=endings)


def _wants_thread(seen: PostedRow | None) -> bool:
    return seen is None or seen.needs_thread


def _has_news(row: ShownRow, seen: PostedRow | None) -> bool:
    """A row that stands against its dismissal has to be stamped, or the next run would drop it."""
    return seen is None or seen.has_news or (seen.needs_thread and row.resembles is not None)
