"""Tells whether the change under review holds a row's code, or continues an earlier change."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel

from quorum.core.text import key_of
from quorum.council.records import Run
from quorum.council.rows.matrix import Code, Mark
from quorum.council.rows.quotes import SHOWN_LINE_CHARACTERS, TELLING_CHARACTERS, squeezed
from quorum.git.client import Git
from quorum.git.former_commits import commits_between, former_commits, unmerged_work, way_here
from quorum.material.diff.since import changed_lines
from quorum.material.documents import is_under
from quorum.material.model import Collected, Diff, FileDiff
from quorum.material.snapshot import read_text

WHOLE_PROJECT = "all"
_SAMPLE = 24


def _mark(path: str, line: str) -> Mark:
    return path, line[0] + key_of(squeezed(line[1:SHOWN_LINE_CHARACTERS]))[:12]


class _Marks(NamedTuple):
    all: set[Mark]
    telling: set[str]
    sample: list[Mark]


# A run asks again for each row, whenever it stores an answer.
@lru_cache(maxsize=4)
def _marks_in(*files: FileDiff) -> _Marks:
    lines = {line: _mark(*line) for line in changed_lines([list(files)])}
    telling = {m for (_, line), m in lines.items() if len(squeezed(line)) > TELLING_CHARACTERS}
    # Two unrelated changes often remove the same line, and seldom add the same long one.
    marks, added = set(lines.values()), {m for m in lines.values() if m[1][0] == "+"}
    sample = sorted(telling & added or added or marks, key=lambda mark: mark[::-1])[:_SAMPLE]
    return _Marks(marks, {line for _, line in telling}, sample)


def marks_of(diff: Diff, path: str | None = None, code: Code | None = None) -> list[Mark]:
    """Return the change's lines that the code covers, or else a sample of its most telling ones."""
    marks = _marks_in(*chain(*diff))
    if not (path and code):
        return list(marks.sample)
    sign = "-" if code.removed else "+"
    cited = {_mark(path, sign + line) for line in code.text.split("\n") if line.strip()}
    return sorted(cited & marks.all if diff else cited)


class Reviewed(BaseModel):
    """Describes one reviewed change. It outlives its run, so it is a stored format."""

    run_id: str
    content: str = ""
    root: str = ""
    line: str | None = None
    base: str | None = None
    head: str | None = None
    uncommitted: bool = False
    paths: list[str] = []
    files: list[str] = []
    marks: list[Mark] = []
    terms: str = ""
    scope: str | None = None
    seats: dict[str, str] = {}
    last_number: int = 0
    our_ids: dict[str, str] = {}

    @classmethod
    def of(cls, run: Run, diff: Diff) -> Self:
        spec, material = run.spec, run.spec.material
        return cls(
            **material.receipt.model_dump(include={"base", "head", "uncommitted", "paths"}),
            **run.matrix.model_dump(include={"last_number", "our_ids"}),
            run_id=run.id,
            content=spec.content,
            root=str(material.project.root),
            line=WHOLE_PROJECT if material.whole_project else spec.line,
            files=[] if material.whole_project else material.receipt.files,
            marks=marks_of(diff),
            terms=spec.terms,
            scope=material.scope and key_of(material.scope.text),
            seats=spec.seat_keys,
        )


class Present:
    """The change under review, with its snapshot."""

    def __init__(self, run: Run, material: Collected, snapshot: Path) -> None:
        self.run, self.material, self.git = run, material, Git(material.project.root)
        self.reviewed = Reviewed.of(run, material.parts)
        self.read = lru_cache(maxsize=256)(lambda path: read_text(snapshot, path))
        base, head = material.receipt.base, material.receipt.head
        self._marks, self._telling, _ = _marks_in(*chain(*material.parts))
        renamed = {file.renamed_from for file in material.changed_files.values()}
        self._touched = {*self.reviewed.files, *renamed}
        fork = run.spec.options.fork or base
        self._commits = commits_between(self.git, fork, head)
        # Nothing has landed since a review whose base was one of these.
        self.bases = {fork, *self._commits}
        former = former_commits(self.git, self._commits, fork)
        is_part = run.spec.options.subject or run.spec.options.base
        self._earlier = (former - {fork}) | unmerged_work(self.git, head if is_part else None)
        own = self._commits | former | self._earlier
        stood, undone = way_here(self.git, head, own.difference([fork]))
        self._earlier |= undone - {fork}
        # The change may have been uncommitted work on any of these commits.
        self._heads = {head, *own, *stood, *undone}

    def is_content(self, content: str) -> bool:
        # Earlier releases and a pull request's comments know only the receipt's digest.
        return content in (self.reviewed.content, self.material.receipt.digest)

    def search_terms(self) -> set[str]:
        names = {self.reviewed.content, self.reviewed.line, *self._heads}
        return {line for _, line in self._marks} | set(filter(None, names))

    def continues(self, then: Reviewed) -> bool:
        """Say whether this is that change again, or continued, committed, amended or rebased."""
        now = self.reviewed
        if then.line and (then.line == now.line or then.line == WHOLE_PROJECT):
            return then.line == now.line
        if self.is_content(then.content) or _most(map(self._is_in_change, then.marks)):
            return True
        if now.line == WHOLE_PROJECT:
            return False
        shares_a_file = not set(then.files).isdisjoint(self._touched)
        if then.uncommitted or then.head == then.base:
            return shares_a_file and then.root == now.root and then.head in self._heads
        return then.head in self._commits or (shares_a_file and then.head in self._earlier)

    def holds(self, marks: list[Mark]) -> bool:
        test = self._stands if self.material.whole_project else self._is_in_change
        return _most(test(mark) for mark in marks if mark[0])

    def has_landed(self, marks: list[Mark]) -> bool:
        """Say whether these lines are in the project, and are no part of the change."""
        receipt, lines = self.material.receipt, [mark for mark in marks if mark[0]]
        if self.material.whole_project or any(map(self._is_in_change, marks)):
            return False
        unsent = {path for path, _ in lines}.difference(receipt.files)
        if unsent and (receipt.changed_outside_paths or not all(map(self._is_covered, unsent))):
            return False
        return _most(map(self._stands, lines))

    def shows(self, path: str | None) -> bool:
        """Say whether the seats can see the file. One that is left out has not been fixed."""
        return not path or self._is_covered(path) or self.read(path) is not None

    def _is_covered(self, path: str) -> bool:
        receipt = self.material.receipt
        is_selected = not receipt.paths or is_under(path, tuple(receipt.paths))
        return is_selected and all(omission.path != path for omission in receipt.omitted)

    def _is_in_change(self, mark: Mark) -> bool:
        path, line = mark
        if not path:
            return line in self._commits
        # A telling line of a file that is gone may have moved with a rename.
        return mark in self._marks or (line in self._telling and self.read(path) is None)

    def _stands(self, mark: Mark) -> bool:
        path, sign = mark[0], mark[1][0]
        lines = (self.read(path) or "").split("\n")
        return any(_mark(path, sign + line) == mark for line in lines) == (sign == "+")


def _most(answers: Iterable[bool]) -> bool:
    return sum(1 if answer else -1 for answer in answers) > 0
