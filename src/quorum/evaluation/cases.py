"""Finds past bug fixes in a repository, and blames each on the commit that brought its lines in."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from quorum.core.masking import safe_line
from quorum.git.client import Git
from quorum.material.file_types import is_code, is_in_build_folder
from quorum.material.known_tests import is_test

MOST_COMMITS = 5000
MOST_FIX_LINES = 40
MOST_CULPRIT_LINES = 3000
_MOST_FIX_FILES = 3
_MOST_BLAMED = 300

_SAYS_FIX = re.compile(
    r"(?i)\b(?:(?<!'s )(?<!\ba )(?<!\bthe )(?:bug|hot)?fix(?:e[sd]|ing)?"
    r"|bugs?|regression|crash(?:e[sd])?)\b"
)
# Some teams never write "fix". They name the cure, and then tell what used to go wrong.
_NAMES_A_CURE = re.compile(
    r"(?i)(?:[\w()/.-]+: )?(?:do not|don't|never|stop|avoid|prevent|correct|repair|restore)\b"
)
_TELLS_A_FAULT = re.compile(
    r"(?i)\b(?:(?:bug|regression)s?|crash(?:ed|es)|failed|raised|hung|broke|leaked|wrong(?:ly)?"
    r"|incorrect(?:ly)?|(?:was|were) (?:lost|dropped|ignored)|could not)\b"
)
_IS_NO_BUG = re.compile(
    r"(?i)^(?:revert|feat|add|docs?|tests?|chore|ci|style|build|refactor|perf)\b"
    r"|\b(?:typos?|spelling|wording|lint\w*|formatting|whitespace|docs|docstrings?|documentation"
    r"|readme|changelog|mypy|type hints?|flaky)\b|\bfix\w* (?:an? |the )?(?:comment|test)s?\b"
)
_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? ")
_BLAMED = re.compile(r"(?m)^([0-9a-f]{40,64}) \d+ \d+.*\n(?:[^\t\n].*\n)*\t(.*)")
_SAYS_NOTHING = re.compile(r'\s*(?:\W*$|#|//|/?\* |"""|import\b|from \S+ import\b|use \S+;)')
_DIFF = ("diff-tree", "-r", "--root", "--no-ext-diff", "--no-textconv")


class PastBug(BaseModel):
    commit: str
    """This commit is blamed for the bug, and the seats review it."""
    fix: str
    commit_subject: str
    fix_subject: str
    has_test: bool


class PastBugs(NamedTuple):
    cases: list[PastBug]
    why_none: str


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    subject: str
    body: str

    @property
    def says_fix(self) -> bool:
        return bool(_SAYS_FIX.search(self.subject))

    @property
    def hints_at_a_fix(self) -> bool:
        return bool(_NAMES_A_CURE.match(self.subject) or _TELLS_A_FAULT.search(self.body))


def find_cases(git: Git, limit: int, paths: Sequence[str] = ()) -> PastBugs:
    """Return the surest fixes first, and the newest among equals. `paths` narrows the search."""
    commits = {commit.id: commit for commit in _history(git, paths)}
    said = [
        commit
        for commit in commits.values()
        if len(commit.parents) == 1 and not _IS_NO_BUG.search(commit.subject)
        if commit.says_fix or commit.hints_at_a_fix
    ]
    changes = _changed_lines(git, [commit.id for commit in said])
    tested = {fix for fix, files in changes.items() if any(map(is_test, files))}
    small = [
        commit
        for commit in said
        if _is_small(_code_of(changes[commit.id])) and (commit.says_fix or commit.id in tested)
    ]
    small.sort(key=lambda commit: (not commit.says_fix, commit.id not in tested))
    is_shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    cases: list[PastBug] = []
    for fix in small[:_MOST_BLAMED]:
        culprit = _culprit(git, fix, list(_code_of(changes[fix.id])))
        # At a shallow clone's edge, blame gives every older line to the first commit.
        if culprit and (culprit.parents or not is_shallow) and _is_reviewable(git, culprit):
            case = PastBug(
                commit=culprit.id,
                fix=fix.id,
                commit_subject=safe_line(culprit.subject),
                fix_subject=safe_line(fix.subject),
                has_test=fix.id in tested,
            )
            cases.append(case)
        if len(cases) == limit:
            break
    return PastBugs(
        cases, "" if cases else _why_none(len(commits), len(said), len(small), is_shallow)
    )


def _why_none(commits: int, said: int, small: int, is_shallow: bool) -> str:
    if not said:
        cause = f"no commit's message says that it fixes a bug, among the newest {commits:,}"
    elif not small:
        cause = (
            f"no commit that speaks of a bug is a small fix of code, of at most {MOST_FIX_LINES} "
            f"lines in {_MOST_FIX_FILES} files beside its tests"
        )
    else:
        cause = f"no fix can be blamed on one commit of at most {MOST_CULPRIT_LINES:,} lines"
    remedy = " This is a shallow clone; `git fetch --unshallow` gets the rest." * is_shallow
    return f"There is no case: {cause}.{remedy}"


def _history(git: Git, paths: Sequence[str]) -> list[_Commit]:
    if not git.commit("HEAD"):
        return []
    return _commits(git, f"--max-count={MOST_COMMITS}", "--no-merges", "HEAD", "--", *paths)


def _commits(git: Git, *which: str) -> list[_Commit]:
    form = "--format=%x00%H%x00%P%x00%s%x00%b%x00"
    fields = git.run("rev-list", "--encoding=UTF-8", form, *which).decode(errors="replace")
    ids, parents, subjects, bodies = (fields.split("\0")[n::5] for n in range(1, 5))
    return list(map(_Commit, ids, map(str.split, parents), subjects, bodies))


def _changed_lines(git: Git, commits: Sequence[str]) -> dict[str, dict[str, int]]:
    """Count the lines that each commit adds or removes in each file."""
    wanted = "".join(f"{commit}\n" for commit in commits).encode()
    # A partial clone may lack some of the files, and git then stops at that commit.
    listing = git.attempt(*_DIFF, "--stdin", "--no-renames", "--numstat", "-z", stdin=wanted).stdout
    changes: dict[str, dict[str, int]] = {commit: {} for commit in commits}
    files: dict[str, int] = {}
    for record in os.fsdecode(listing).split("\0")[:-1]:
        if record in changes:
            files = changes[record]
        else:
            *counts, path = record.split("\t", 2)
            files[path] = sum(int(count) for count in counts if count.isdecimal())
    return changes


def _code_of(files: dict[str, int]) -> dict[str, int]:
    return {
        path: lines
        for path, lines in files.items()
        if is_code(path) and not is_test(path) and not is_in_build_folder(path)
    }


def _is_small(code: dict[str, int]) -> bool:
    return len(code) <= _MOST_FIX_FILES and 0 < sum(code.values()) <= MOST_FIX_LINES


def _is_reviewable(git: Git, commit: _Commit) -> bool:
    code = _code_of(_changed_lines(git, [commit.id])[commit.id])
    return 0 < sum(code.values()) <= MOST_CULPRIT_LINES


def _culprit(git: Git, fix: _Commit, paths: Sequence[str]) -> _Commit | None:
    """Blame the lines that the fix replaces or, where it only adds some, those next to them."""
    hunks = {path: list(_hunks(git, fix, path)) for path in paths}
    replaced = {p: [(at, at + n - 1) for at, n in own if n] for p, own in hunks.items()}
    beside = {p: [(max(at, 1), at + 1) for at, n in own if not n] for p, own in hunks.items()}
    # A fix that replaces only comments or imports, and adds nothing, cures no line of code.
    for spans in (replaced, beside):
        blamed = Counter(c for p in paths for c in _blame(git, fix.parents[0], p, spans[p]))
        if blamed:
            # Among commits with as many lines, the newest is the likeliest.
            most = [commit for commit, lines in blamed.items() if lines == max(blamed.values())]
            return _commits(git, "--max-count=1", "--date-order", *most, "--")[0]
    return None


def _hunks(git: Git, fix: _Commit, path: str) -> Iterator[tuple[int, int]]:
    """Yield the first old line of each hunk, and how many old lines it has."""
    diff = git.attempt(*_DIFF, "--patch", "--unified=0", fix.id, "--", path).stdout
    for start, count in _HUNK.findall(diff.decode(errors="replace")):
        yield int(start), int(count or 1)


def _blame(git: Git, commit: str, path: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    """Return the commit of each line of code in the spans. A file that is new has none."""
    if not spans:
        return []
    options = ("--porcelain", "-w", "-C", "--no-textconv", "--no-ignore-revs-file")
    ranges = (f"-L{first},{last}" for first, last in spans)
    listing = git.attempt("blame", *options, *ranges, commit, "--", path).stdout
    lines = _BLAMED.findall(listing.decode(errors="replace"))
    return [origin for origin, text in lines if not _SAYS_NOTHING.match(text)]
