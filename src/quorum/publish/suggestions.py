"""Offers each patch that cures its row: as a suggestion to commit where GitHub can take one."""

from dataclasses import dataclass
from typing import Self

from quorum.core.masking import MASK
from quorum.core.text import fenced, inert
from quorum.core.text.markdown import escape
from quorum.council.patch_model import LineEdit, Patch
from quorum.council.view.result import Result, ShownRow
from quorum.github.pulls import Comment
from quorum.publish.lines import DiffLines
from quorum.publish.memory import Memory, is_open
from quorum.publish.stamps import Stamp
from quorum.report.alerts import code_key, digest

_PATCH_CHARACTERS = 10_000


@dataclass(frozen=True)
class Suggestion:
    row: ShownRow
    patch: Patch

    @classmethod
    def all_new(cls, result: Result, memory: Memory) -> list[Self]:
        rows = {row.id: row for row in result.rows if is_open(row)}
        offers = [
            cls(rows[patch.row], patch)
            for patch in result.patches
            if patch.status == "cures" and patch.edits and patch.row in rows
            if len(patch.diff) <= _PATCH_CHARACTERS
        ]
        return [offer for offer in offers if offer.key not in memory.offers]

    @property
    def key(self) -> str:
        """Each runner gets another patch for a row, so the key leaves the patch out."""
        return digest(self.row.id, code_key(self.row))

    def as_diff(self) -> str:
        return f"{self._heading}\n\n{fenced(inert(self.patch.diff), 'diff')}"

    def as_suggestion(self, lines: DiffLines) -> Comment | None:
        """Return a comment that gives exactly the tested file when it is committed, or None.

        The row has a thread of its own: committing resolves this one, which is no dismissal.
        """
        edits = sorted(self.patch.edits, key=lambda edit: edit.line)
        path = edits[0].path
        if lines.moved or any(
            edit.path != path or _changes_the_last_line_end(edit) for edit in edits
        ):
            return None
        first, last = edits[0].line, edits[-1].line + len(_lines(edits[-1].old)) - 1
        # A suggestion needs a line to stand on, and a blank one could be taken for a deletion.
        for start, end in ((first, last), (first - 1, last), (first, last + 1)):
            old = lines.in_one_hunk(path, start, end)
            if old and (new := self._edited(old, start, edits)).strip():
                body = [self._heading, fenced(new, "suggestion"), str(Stamp(offers=[self.key]))]
                comment = Comment(path=path, line=end, side="RIGHT", body="\n\n".join(body))
                if start < end:
                    comment.start_line, comment.start_side = start, "RIGHT"
                return comment
        return None

    @property
    def _heading(self) -> str:
        # The patch's own reason can quote the user's check command.
        tested = "With it, the row's proof no longer sees the defect. A model wrote it, so read it."
        return f"**A patch for {self.row.id}:** {escape(self.row.title, 300)}\n\n{tested}"

    def _edited(self, old: list[str], start: int, edits: list[LineEdit]) -> str:
        """Return nothing unless GitHub's lines are the ones that the patch was tested on."""
        # GitHub's lines are not masked, and a suggestion cannot say how its lines end.
        tested = {line[1:] for line in self.patch.diff.split("\n") if MASK not in line}
        if any(line not in tested or inert(line) != line for line in old):
            return ""
        new = list(old)
        for edit in reversed(edits):
            replaced = slice(edit.line - start, edit.line - start + len(_lines(edit.old)))
            if old[replaced] != _lines(edit.old):
                return ""
            new[replaced] = _lines(edit.new)
        return "".join(f"{line}\n" for line in new)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _changes_the_last_line_end(edit: LineEdit) -> bool:
    return len({not text or text.endswith("\n") for text in (edit.old, edit.new)}) > 1
