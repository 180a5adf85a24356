"""The material of a run, as it is stored with that run."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from quorum.core.project import Project

EXPECTED_OMISSIONS = frozenset({"generated", "binary", "secret", "ignored"})


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Selection(_Frozen):
    """What the caller asked to have collected."""

    cwd: Path
    change: bool = True
    """False for workflows that need the project but no diff."""
    target: str | None = None
    base: str | None = None
    paths: tuple[str, ...] = ()
    plan_path: str | None = None
    scope_path: str | None = None
    max_parts: int = 5


class Omission(_Frozen):
    path: str
    reason: str
    detail: str | None = None
    """For a limit: which one, and how to raise it or work round it."""


class Receipt(_Frozen):
    base: str | None
    head: str | None
    digest: str
    complete: bool
    files: list[str]
    omitted: list[Omission]
    redactions: int
    target: str
    """In words, such as "topic against main"."""
    paths: list[str] = []
    changed_outside_paths: int = 0
    parts: int = 1
    uncommitted: bool = False
    """Whether the reviewed files differ from those of the commit `head`."""


class FileDiff(_Frozen):
    """One file's masked diff, or a run of its hunks. The text starts with the file's header."""

    path: str
    text: str


Diff = list[list[FileDiff]]
"""A change as it is delivered: for each part, its files."""


class Document(_Frozen):
    """A plan or a scope, masked. Its path is from the project's root."""

    path: str
    text: str
    edited: bool = False
    """Whether the reviewed change touches it."""


class PullRequest(_Frozen):
    repository: str
    number: int
    url: str
    title: str
    body: str


class Context(_Frozen):
    branch: str | None = None
    """The reviewed head's branch, or `pr:N`. Runs that share it follow each other up."""
    commits: list[str] = []
    conventions: list[str] = []
    """Paths in the snapshot, such as AGENTS.md."""


class Material(_Frozen):
    """What a run's record says of its material. The diff is large, and is stored apart."""

    project: Project
    receipt: Receipt
    part_count: int
    """How many parts the diff is delivered in. It is 0 when there is no diff to deliver."""
    whole_project: bool
    """There is no diff by design: the target is `all`, or the workflow has no change."""
    empty: bool
    """The change holds no file at all, not even an omitted one."""
    see_it: str
    """How the host can look at the same change: a shell command or two."""
    context: Context = Context()
    plan: Document | None = None
    scope: Document | None = None
    pull_request: PullRequest | None = None


class Collected(Material):
    """The material together with its diff."""

    parts: Diff
