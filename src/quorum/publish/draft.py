"""Decides where each row goes: on its line, into the body, or nowhere if it was said before."""

from dataclasses import dataclass

from quorum.core.text import counted
from quorum.council.view.result import Result, ShownRow
from quorum.github.pulls import Comment, ReviewDraft
from quorum.publish import text
from quorum.publish.lines import DiffLines
from quorum.publish.memory import Fingerprint, Memory, Stamp
from quorum.report import wording
from quorum.report.alerts import digest, is_open

# GitHub accepts 65,536 characters. The rest is for the headings and the stamp's own fields.
BODY_CHARACTERS = 64_000
# The rows shown in full leave this much room, so that later rows can at least be named.
_LIST_RESERVE = 15_000
# A review with many more tends to time out, or to meet the limit on creating content.
MAX_COMMENTS = 50


@dataclass(frozen=True)
class Drafter:
    result: Result
    memory: Memory
    repository_url: str
    cautions: list[str]

    def posted_at(self) -> str | None:
        """Return the address of an earlier review to which this one would add nothing."""
        mine, reviews = self._stamp([]), self.memory.reviews
        if same := [url for stamp, url in reviews if stamp.run == mine.run]:
            return same[-1]
        if not reviews or reviews[-1][0].outcome != mine.outcome or mine.closed:
            return None
        posted_rows = (self.memory.posted(row) for row in self.result.rows if is_open(row))
        return reviews[-1][1] if all(s and s.extent == "whole" for s in posted_rows) else None

    def draft(self, lines: DiffLines) -> ReviewDraft:
        result = self.result
        comments: list[Comment] = []
        in_body: list[ShownRow] = []
        known: list[str] = []
        for row in filter(is_open, result.rows):
            seen = self.memory.posted(row)
            if seen and seen.extent == "whole":
                known.append(text.in_brief(result, row, seen.url))
            # A row that is only partly new does not get a second thread.
            elif not seen and len(comments) < MAX_COMMENTS and (place := lines.place(row)):
                body = f"{text.inline(result, row)}\n\n{Stamp(rows=[Fingerprint.of(result, row)])}"
                comments.append(Comment(path=place[0], line=place[1], side=place[2], body=body))
            else:
                in_body.append(row)
        body = self._body(len(comments), in_body, known)
        return ReviewDraft(commit_id=str(result.receipt.head), body=body, comments=comments)

    def _body(self, inline: int, rows: list[ShownRow], known: list[str]) -> str:
        result = self.result
        blocks, closing = [text.opening(result, self.cautions)], text.closing(result)
        if inline:
            blocks.append(f"{counted(inline, 'new finding')} in comments on the diff.")
        room = BODY_CHARACTERS - _size(*blocks, closing, str(self._stamp([])))
        told: list[Fingerprint] = []
        named: list[str] = []
        for row in rows:
            block = text.in_full(result, row, self.repository_url)
            fingerprint = Fingerprint.of(result, row)
            size = _size(block, str(Stamp(rows=[fingerprint])))
            if size > room - _LIST_RESERVE:
                named.append(text.in_brief(result, row))
                continue
            room -= size
            blocks.append(block)
            told.append(fingerprint)
        closed = [text.in_brief(result, row) for row in result.rows if not is_open(row)]
        lists = {
            "More findings": named,
            "Posted before, still open": known,
            "No longer raised": [text.no_longer_raised(row) for row in result.no_longer_raised],
            "Set aside": closed,
        }
        unnamed = 0
        for heading, lines in lists.items():
            kept = [line for line in lines if (room := room - _size(line)) >= 0]
            unnamed += len(lines) - len(kept)
            blocks += [f"### {heading}", "\n".join(kept)] if kept else []
        if named or unnamed:
            rest = f", and leaves out {counted(unnamed, 'row')}" if unnamed else ""
            blocks.append(
                f"This is shortened to fit{rest}. `quorum show {result.run_id}` has everything."
            )
        return "\n\n".join([*blocks, closing, str(self._stamp(told))])

    def _stamp(self, rows: list[Fingerprint]) -> Stamp:
        result = self.result
        commits = str(result.receipt.base), str(result.receipt.head)
        outcome = digest(*commits, wording.verdict_line(result), *result.reasons)
        run = digest(result.run_id, outcome, *(row.id for row in result.rows if is_open(row)))
        closed = {old.row.key for _, old in self.memory.closed_by(result)} - self.memory.closed
        return Stamp(rows=rows, run=run, outcome=outcome, closed=sorted(closed))


def _size(*blocks: str) -> int:
    """Return the size in bytes, which is never less than GitHub's count of characters."""
    return sum(len(block.encode()) + 2 for block in blocks)
