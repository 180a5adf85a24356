"""Checks a finding's path, line and quote against the material that the seats were given."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from quorum.core.replies.answers import Finding
from quorum.core.system.paths import resolve_inside
from quorum.council.rows.matrix import Citation, Code, Member
from quorum.council.rows.quotes import (
    SHOWN_LINE_CHARACTERS,
    SHOWN_LINES,
    SLIPS,
    TELLING_CHARACTERS,
    SearchableLines,
    squeezed,
)
from quorum.material.diff.split import added_numbers, removed_lines
from quorum.material.model import Diffs, Material
from quorum.material.snapshot import read_text

# Models add code fences, diff marks and line numbers to code that they have copied faithfully.
_DRESSING = re.compile(r"^[ \t]*```.*$|^[ \t]*\d+[ \t]*[:|→\t]|^[+-]", re.MULTILINE)
_REMARK = re.compile(r"(?<=\S)[ \t]+(?:#|//|<--?|←) .*$", re.MULTILINE)
_GAP = re.compile(r"\n|\.\.\.|…")
_PLACE_IN_PATH = re.compile(r"(.+?)(?::|#L|,? \(?lines? )(\d{1,9})(?:[-:]L?\d+)?\)?")
# These bound the work for one finding.
_QUOTE_LINES = 60
_QUOTE_CHARACTERS = 4000
_PATH_CHARACTERS = 1000


class CitationChecker:
    def __init__(self, material: Material, diffs: Diffs, snapshot: Path) -> None:
        self._material, self._snapshot = material, snapshot
        self._diffs = [file for part in diffs.whole for file in part]
        self._since = [file for part in diffs.since for file in part]
        self._changed = set(material.receipt.files)
        self._omitted = {omission.path for omission in material.receipt.omitted}
        self._versions = lru_cache(maxsize=64)(self._load)

    def check(self, finding: Finding, seat: str) -> Member:
        path, line = self._place(finding)
        quote = _bounded(finding.quote or "")
        citation, code = self._locate(path, line, quote) if path else ("none", None)
        checked: dict[str, object] = {}
        if citation == "false" and (found := self._despite_a_slip(path, line, quote)):
            citation, (path, code) = "moved", found
            checked["quote"] = code.text
        if code and (citation == "moved" or code.removed):
            line = code.line
        scope = self._material.scope
        checked |= {
            "path": path,
            "line": line,
            # A change must not excuse itself by editing the scope.
            "out_of_scope": finding.out_of_scope and scope is not None and not scope.edited,
        }
        return Member(**finding.model_dump() | checked, seat=seat, citation=citation, code=code)

    def find_again(self, path: str, code: Code) -> tuple[str, Code] | None:
        """Find the code that an earlier review cited, if it still stands unedited."""
        lines = code.text.split("\n")
        # What follows a clipped line is not known, so the search ends with that line.
        ends = [at + 1 for at, line in enumerate(lines) if len(line) >= SHOWN_LINE_CHARACTERS - 1]
        if not (needle := squeezed("".join(lines[: ends[0]] if ends else lines))):
            return None
        is_clipped = bool(ends) or len(lines) >= SHOWN_LINES
        for name in [path, *self._files_that_show(code.text, path)]:
            for version in self._versions(name):
                span = version.removed == code.removed and version.nearest(needle, code.line)
                # More text on the same lines is an edit too.
                if span and (is_clipped or squeezed(version.code(span).text) == needle):
                    return name, version.code(span)
        return None

    def _place(self, finding: Finding) -> tuple[str | None, int | None]:
        """Return the cited file under its name in the project, however the finding spelled it."""
        given = (finding.path or "")[:_PATH_CHARACTERS].strip().strip("`")
        path = given.removeprefix(f"{self._material.project.root}/").removeprefix("./")
        readings = [(path, finding.line)]
        if numbered := _PLACE_IN_PATH.fullmatch(path):
            readings.append((numbered[1], finding.line or int(numbered[2])))
        spellings = ((name, line) for typed, line in readings for name in self._spellings(typed))
        known = (
            place for place in spellings if place[0] in self._changed or self._versions(place[0])
        )
        return next(known, (path or None, finding.line))

    def _spellings(self, typed: str) -> Iterator[str]:
        yield typed
        path = posixpath.normpath(typed.strip("\"'").partition("::")[0].replace("\\", "/"))
        steps = path.split("/")
        # Models put `/`, `b/`, the project's name or a folder of their own in front.
        endings = ["/".join(steps[start:]) for start in range(len(steps))]
        yield from (ending for ending in endings if ending in self._changed)
        yield from self._only_changed_file_ending_in(path)
        yield from endings
        yield from self._only_changed_file_ending_in(steps[-1])

    def _only_changed_file_ending_in(self, ending: str) -> list[str]:
        suffix = f"/{ending}".casefold()
        alike = [name for name in self._changed if f"/{name}".casefold().endswith(suffix)]
        return alike if len(alike) == 1 else []

    def _locate(self, path: str, line: int | None, quote: str) -> tuple[Citation, Code | None]:
        versions = self._versions(path)
        if not self._snapshot.is_dir() or (not versions and self._is_real(path)):
            # There is nothing to check it against, which does not make it false.
            return "none", None
        if quote:
            return self._find_quote(versions, path, line, quote)
        if versions and line is None:
            return "unquoted", None
        for version in versions:
            if line in version.lines:
                return "unquoted", version.code((line, line))
        return "false", None

    def _find_quote(
        self, versions: list[SearchableLines], path: str, line: int | None, quote: str
    ) -> tuple[Citation, Code | None]:
        for needle in _needles(quote, versions):
            found = [(each, span) for each in versions if (span := each.nearest(needle, line))]
            if found:
                version, span = min(found, key=lambda at: at[0].rank(at[1], line))
                is_there = version.removed or (line and span[0] <= line <= span[1])
                return "verified" if is_there else "moved", version.code(span)
        # A mode, a link's target or a submodule's commit stands only in the diff.
        diff = squeezed("".join(diff.text for diff in self._diffs if diff.path == path))
        return ("none" if squeezed(quote) in diff else "false"), None

    def _despite_a_slip(
        self, path: str | None, line: int | None, quote: str
    ) -> tuple[str, Code] | None:
        """Look for the quote in the other changed files, and then for a near match."""
        undressed = _undressed(quote)
        others = self._files_that_show(undressed, path)
        for name in others:
            if code := self._find_quote(self._versions(name), name, line, quote)[1]:
                return name, code
        for name in filter(None, [path, *others]):
            for version in self._versions(name):
                if span := version.nearly(undressed, line):
                    return name, version.code(span)
        return None

    def _files_that_show(self, quote: str, besides: str | None) -> list[str]:
        """Return the other files whose diff holds the quote's longest line, slips aside."""
        longest = max((squeezed(piece).translate(SLIPS) for piece in _GAP.split(quote)), key=len)
        if len(longest) < TELLING_CHARACTERS:
            return []
        found = (path for path, text in self._searchable if longest in text and path != besides)
        return list(dict.fromkeys(found))[:8]

    @cached_property
    def _searchable(self) -> list[tuple[str, str]]:
        return [(file.path, squeezed(file.text).translate(SLIPS)) for file in self._diffs]

    def _is_real(self, path: str) -> bool:
        if path in self._changed or path in self._omitted:
            return True
        place = resolve_inside(self._snapshot, path)
        return place is not None and os.path.isdir(place)

    def _load(self, path: str) -> list[SearchableLines]:
        """The file as it is now, then the lines that the diff removes from it."""
        if self._material.old_versions in path.split("/"):
            # An old version is cited under the file's own name, as removed code.
            return []
        documents = (self._material.plan, self._material.scope)
        text = next((doc.text for doc in documents if doc and doc.path == path), None)
        if text is None:
            text = read_text(self._snapshot, path)
        versions = []
        if text is not None:
            numbered = enumerate(text.removesuffix("\n").split("\n"), start=1)
            versions.append(SearchableLines(numbered, added_numbers(self._diffs, path)))
        for files in (self._diffs, self._since):
            if removed := removed_lines(files, path):
                versions.append(SearchableLines(removed, removed=True))
        return versions


def _bounded(quote: str) -> str:
    lines = [line for line in quote.split("\n") if line.strip()]
    return "\n".join(lines[:_QUOTE_LINES])[:_QUOTE_CHARACTERS]


def _undressed(quote: str) -> str:
    return _DRESSING.sub("", quote).strip().strip("`").replace("\\@", "@")


def _needles(quote: str, versions: list[SearchableLines]) -> Iterator[str]:
    """Yield the readings of a quote, the most literal first."""
    undressed = _undressed(quote)
    unremarked = _REMARK.sub("", undressed)
    yield from filter(None, dict.fromkeys(map(squeezed, (quote, undressed, unremarked))))
    # With lines left out, or old and new lines mixed, every piece still has to be real.
    pieces = [piece for piece in map(squeezed, _GAP.split(unremarked)) if piece]
    if pieces and all(any(any(each.spans(piece)) for each in versions) for piece in pieces):
        yield max(pieces, key=len)
