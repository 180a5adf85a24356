"""Defines the material of a run, as it is stored with that run."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from quorum.core.masking import Kind
from quorum.core.projects.project import Project

EXPECTED_OMISSIONS = frozenset(
    {"generated", "binary", "program", "secret", "ignored", "history", "submodule"}
)
"""These leave a review complete. A program blocks it as a row instead."""


class _MaterialModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Selection(_MaterialModel):
    """Holds what the caller asked to have collected."""

    cwd: Path
    change: bool = True
    """This is False for workflows that need the project but no diff."""
    target: str | None = None
    base: str | None = None
    paths: tuple[str, ...] = ()
    """These folders narrow the diff and the snapshot."""
    only: tuple[str, ...] = ()
    """These folders narrow the diff alone."""
    exclude: tuple[str, ...] = ()
    """These patterns take files out of the diff alone."""
    plan_path: str | None = None
    plan_text: str | None = None
    """This is a plan that is given in place of `plan_path`."""
    scope_path: str | None = None
    max_parts: int = 5
    rules: bool = True
    publishes: bool = False
    """If this is True, every commit is searched for secrets, and not only the net change."""


class Omission(_MaterialModel):
    path: str
    reason: str
    detail: str | None = None
    """For a limit, this names it and says how to raise it or work round it."""


class Mask(_MaterialModel):
    """Says where a value was masked."""

    path: str
    line: int
    removed: bool = False
    """The diff removes the line, so `line` counts in the old file."""


class Receipt(_MaterialModel):
    base: str | None
    head: str | None
    digest: str
    complete: bool
    files: list[str]
    omitted: list[Omission]
    redactions: int
    masks: list[Mask] = []
    target: str
    """This describes the target in words, such as "topic against main"."""
    paths: list[str] = []
    only: list[str] = []
    excluded: list[str] = []
    """These are the `--exclude` patterns."""
    changed_outside_paths: int = 0
    """This counts the changed files that `paths`, `only` and `excluded` leave out."""
    rules: list[str] = []
    """These are the paths of the team's rules that the seats were sent."""
    parts: int = 1
    uncommitted: bool = False
    """This is True if the reviewed files differ from those of the commit `head`."""


class FileDiff(_MaterialModel):
    """Holds one file's masked diff, or some of its hunks. The text starts with the header."""

    path: str
    text: str


Diff = list[list[FileDiff]]
"""A diff is a list of parts, and each part is a list of files."""


class Diffs(NamedTuple):
    whole: Diff
    since: Diff = []  # noqa: RUF012 - it is never changed
    """What has changed since the previous review."""


class ChangedFile(_MaterialModel):
    """Holds the whole masked text of a file that the diff shows, on each side of the change."""

    before: str | None
    """This is None for an added file, and empty for one that could not be shown before."""
    after: str | None
    """This is None for a deleted file."""
    renamed_from: str | None = None
    mode: str
    """This is git's mode of the file, after the change if it still exists."""
    line_ends: str | None = None
    """The change converts the line ends to this kind. Both texts then have LF."""


ChangedFiles = dict[str, ChangedFile]
"""The keys are paths as the receipt spells them."""


class Document(_MaterialModel):
    """Holds a masked plan, scope or file of rules. Its path is relative to the project's root."""

    path: str
    text: str
    edited: bool = False
    """This is True if the reviewed change touches the document."""


class AddedSecret(_MaterialModel):
    """Says where the change adds a secret."""

    path: str
    """This is empty for a commit's message."""
    line: int | None = None
    """This is None for a whole secret file, and for a secret that only the history has."""
    kind: Kind = "guess"
    identity: str = ""
    """This is equal for equal values, and is of no use in guessing one."""
    others: int = 0
    """This counts the file's further secrets that `identity` stands for."""
    commit: str | None = None
    """This commit adds it. It is known only in a review that publishes."""
    history_only: bool = False


class UnreadProgram(_MaterialModel):
    """Describes a changed file that could run, and that no seat can read."""

    path: str
    kind: str
    """This is a few words, such as "native program or library"."""
    digest: str
    """This is git's id for the content."""


class PullRequest(_MaterialModel):
    repository: str
    number: int
    url: str
    title: str
    body: str
    issues: list[str] = []
    """These are the masked issues that it closes, each with its number and title first."""


class Context(_MaterialModel):
    branch: str | None = None
    """This is the reviewed branch, or `pr:N`. A run follows up earlier runs that share it."""
    commits: list[str] = []
    """These are the masked messages, oldest first."""
    conventions: list[str] = []
    """These are paths in the snapshot, such as AGENTS.md."""


class Material(_MaterialModel):
    """Describes a run's material in its record. The diff is large, so it is stored apart."""

    project: Project
    receipt: Receipt
    tree: str = ""
    """This hash is equal for equal project files, whatever they are compared with."""
    part_count: int
    """The diff is sent in this many parts. It is 0 when there is no diff."""
    whole_project: bool
    """There is no diff by design: the target is `all`, or the workflow has no change."""
    empty: bool
    """The change holds no file at all, not even an omitted one."""
    see_it: str
    """These shell commands let the host look at the same change."""
    context: Context = Context()
    plan: Document | None = None
    scope: Document | None = None
    pull_request: PullRequest | None = None
    rules: list[Document] = []
    """These are the team's rules as the base has them, nearest to the change first."""
    added_secrets: list[AddedSecret] = []
    programs: list[UnreadProgram] = []
    old_versions: str | None = None
    """This folder of the snapshot holds the changed files as they were. It is not the project's."""
    source_files: list[str] = []
    """In a review of the whole project, seats must open these files of code."""
    notes: list[str] = []


class Collected(Material):
    """Holds the material together with its diff and the changed files."""

    parts: Diff
    changed_files: ChangedFiles
