"""Checks a finding's path, line and quote against the material that the seats were given."""

import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from quorum.core.answers import Finding
from quorum.core.paths import resolve_inside
from quorum.council.rows.matrix import Citation, Code, Member
from quorum.material.diff.split import removed_lines
from quorum.material.model import Diff, Material
from quorum.material.snapshot import read_text

SHOWN_LINES = 12
SHOWN_LINE_CHARACTERS = 400

# What models add to code that they have copied faithfully: fences, diff marks, line numbers.
_DRESSING = re.compile(r"^\s*```.*$|^\s*\d+\s*[:|→\t]|^[+-]", re.MULTILINE)
_REMARK = re.compile(r"(?<=\S)[ \t]+(?:#|//|<--?|←) .*$", re.MULTILINE)
_GAP = re.compile(r"\n|\.\.\.|…")
_PLACE_IN_PATH = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[-:]L?\d+)?")

Span = tuple[int, int]


def _squeezed(text: str) -> str:
    return "".join(text.split())


class _Lines:
    """Numbered lines, searched without regard to white space."""

    def __init__(self, numbered: Iterable[tuple[int, str]], *, removed: bool = False) -> None:
        self.lines = dict(numbered)
        self.removed = removed
        self._numbers = list(self.lines)
        squeezed = [_squeezed(text) for text in self.lines.values()]
        self._text = "".join(squeezed)
        self._ends = list(accumulate(map(len, squeezed)))

    def nearest(self, needle: str, line: int | None) -> Span | None:
        def distance(span: Span) -> int:
            return max(span[0] - (line or 0), (line or 0) - span[1], 0)

        return min(self._spans(needle), key=distance, default=None)

    def holds(self, needle: str) -> bool:
        return needle in self._text

    def code(self, span: Span) -> Code:
        first, last = span
        lines = self._between(first, last)
        identity = _squeezed("".join(lines))
        if self._text.count(identity) > 1:
            # The same line elsewhere in the file is other code, so its neighbours tell them apart.
            lines_around = self._between(first - 3, last + 3)
        else:
            lines_around = lines
        anchor = "\n".join(line.rstrip() for line in lines_around)
        return Code(
            text="\n".join(line[:SHOWN_LINE_CHARACTERS].rstrip() for line in lines[:SHOWN_LINES]),
            line=first,
            removed=self.removed,
            anchor=hashlib.sha256(f"{self.removed}:{anchor}".encode()).hexdigest()[:32],
        )

    def _between(self, first: int, last: int) -> list[str]:
        return [self.lines[number] for number in range(first, last + 1) if number in self.lines]

    def _spans(self, needle: str) -> Iterator[Span]:
        start = self._text.find(needle)
        while start >= 0:
            first = bisect_right(self._ends, start)
            last = bisect_right(self._ends, start + len(needle) - 1)
            yield self._numbers[first], self._numbers[last]
            start = self._text.find(needle, self._ends[first])


class CitationChecker:
    def __init__(self, material: Material, diff: Diff, snapshot: Path) -> None:
        self._material, self._snapshot = material, snapshot
        self._diffs = [file for part in diff for file in part]
        self._changed = set(material.receipt.files)
        self._omitted = {omission.path for omission in material.receipt.omitted}
        self._versions = lru_cache(maxsize=64)(self._load)

    def check(self, finding: Finding, seat: str) -> Member:
        path, line = self._place(finding)
        citation, code = self._locate(path, line, finding.quote) if path else ("none", None)
        if code and (citation == "moved" or code.removed):
            line = code.line
        scope = self._material.scope
        checked = {
            "path": path,
            "line": line,
            # A change must not excuse itself by editing the scope.
            "out_of_scope": finding.out_of_scope and scope is not None and not scope.edited,
        }
        return Member(**finding.model_dump() | checked, seat=seat, citation=citation, code=code)

    def _place(self, finding: Finding) -> tuple[str | None, int | None]:
        """The cited file under its name in the project, however the finding spelled it."""
        given = (finding.path or "").strip().strip("`")
        path = given.removeprefix(f"{self._material.project.root}/").removeprefix("./")
        readings = [(path, finding.line)]
        if numbered := _PLACE_IN_PATH.fullmatch(path):
            readings.append((numbered[1], finding.line or int(numbered[2])))
        if path.startswith(("a/", "b/")):
            readings.append((path[2:], finding.line))
        if len(longer := [name for name in self._changed if name.endswith(f"/{path}")]) == 1:
            readings.append((longer[0], finding.line))
        known = (
            place for place in readings if place[0] in self._changed or self._versions(place[0])
        )
        return next(known, (path or None, finding.line))

    def _locate(
        self, path: str, line: int | None, quote: str | None
    ) -> tuple[Citation, Code | None]:
        versions = self._versions(path)
        if not self._snapshot.is_dir() or (not versions and self._is_real(path)):
            # There is nothing to check it against, which does not make it false.
            return "none", None
        if quote and _squeezed(quote):
            return self._find_quote(versions, path, line, quote)
        if versions and line is None:
            return "unquoted", None
        for version in versions:
            if line in version.lines:
                return "unquoted", version.code((line, line))
        return "false", None

    def _find_quote(
        self, versions: list[_Lines], path: str, line: int | None, quote: str
    ) -> tuple[Citation, Code | None]:
        for needle in _needles(quote, versions):
            found = [
                (version, span) for version in versions if (span := version.nearest(needle, line))
            ]
            for version, span in found:
                if version.removed or (line and span[0] <= line <= span[1]):
                    return "verified", version.code(span)
            for version, span in found:
                return "moved", version.code(span)
        # A mode, a link's target or a submodule's commit stands only in the diff.
        diff = _squeezed("".join(diff.text for diff in self._diffs if diff.path == path))
        return ("none" if _squeezed(quote) in diff else "false"), None

    def _is_real(self, path: str) -> bool:
        if path in self._changed or path in self._omitted:
            return True
        place = resolve_inside(self._snapshot, path)
        return place is not None and os.path.isdir(place)

    def _load(self, path: str) -> list[_Lines]:
        """The file as it is now, then the lines that the diff removes from it."""
        documents = (self._material.plan, self._material.scope)
        text = next((doc.text for doc in documents if doc and doc.path == path), None)
        if text is None:
            text = read_text(self._snapshot, path)
        versions = []
        if text is not None:
            versions.append(_Lines(enumerate(text.removesuffix("\n").split("\n"), start=1)))
        if removed := removed_lines(self._diffs, path):
            versions.append(_Lines(removed, removed=True))
        return versions


def _needles(quote: str, versions: list[_Lines]) -> Iterator[str]:
    """Readings of a quote, the most literal first. A real bug must not be lost to its dressing."""
    undressed = _DRESSING.sub("", quote).strip().strip("`").replace("\\@", "@")
    unremarked = _REMARK.sub("", undressed)
    yield from filter(None, dict.fromkeys(map(_squeezed, (quote, undressed, unremarked))))
    # With lines left out, or old and new lines mixed, every piece still has to be real.
    pieces = [piece for piece in map(_squeezed, _GAP.split(unremarked)) if piece]
    if pieces and all(any(version.holds(piece) for version in versions) for piece in pieces):
        yield max(pieces, key=len)
