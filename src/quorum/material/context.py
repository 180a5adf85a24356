"""Gathers a change's context: its commits, the project's rules, and the commands that show it."""

import shlex
from pathlib import Path, PurePosixPath

from quorum.core.masking import mask_text, safe_line
from quorum.core.text import display_name
from quorum.material.model import Context
from quorum.material.snapshot import Snapshot
from quorum.material.targets import Target

_CONVENTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "REVIEW.md", "CONTRIBUTING.md")
_ROOT_CONVENTIONS = (".github/CONTRIBUTING.md", ".github/copilot-instructions.md")
_MAX_COMMITS = 50
_MAX_CONVENTIONS = 20


def read_context(target: Target, snapshot: Snapshot, changed: list[str]) -> Context:
    return Context(
        branch=masked_words(target.branch) if target.branch else None,
        commits=[safe_line(subject, 200) for subject in _subjects(target)],
        conventions=_conventions(snapshot, changed),
    )


def masked_words(words: str) -> str:
    return mask_text(display_name(words))[0]


def how_to_see(root: Path, target: Target, paths: tuple[str, ...], globs: tuple[str, ...]) -> str:
    git = f"git -C {shlex.quote(str(root))}"
    pathspecs = [*paths, *(f":(exclude){glob}" for glob in globs)]
    narrowed = f" -- {shlex.join(pathspecs)}" if pathspecs else ""
    if target.whole_project:
        return f"ls {shlex.join(str(root / path) for path in paths or ('',))}"
    if target.source == "index":
        return f"{git} diff --cached{narrowed}"
    if target.remote:
        commits = f"{target.base} {target.head}"
        return (
            f"{git} fetch -- {shlex.quote(target.remote)} {commits}; {git} diff {commits}{narrowed}"
        )
    if target.source == "commit":
        command = f"diff {target.base}" if target.base else "show"
        return f"{git} {command} {target.head}{narrowed}"
    if target.base is None:
        return f"{git} ls-files --cached --others --exclude-standard{narrowed}"
    untracked = f"{git} ls-files --others --exclude-standard{narrowed}"
    return f"{git} diff {target.base}{narrowed}; {untracked}"


def _subjects(target: Target) -> list[str]:
    """Return the newest commits of the change, oldest first."""
    if target.whole_project or target.head in (None, target.base):
        return []
    span = f"{target.base}..{target.head}" if target.base else str(target.head)
    options = (f"--max-count={_MAX_COMMITS}", "--reverse", "--encoding=UTF-8", "--format= %s")
    listing = target.git.run("rev-list", *options, span, "--").decode(errors="replace")
    return [line[1:] for line in listing.split("\n") if line.startswith(" ")]


def _conventions(snapshot: Snapshot, changed: list[str]) -> list[str]:
    """Find the convention files at the root and in the folders above each changed file."""
    folders = {PurePosixPath(folder) for folder in {path.rpartition("/")[0] for path in changed}}
    above = {PurePosixPath(), *folders, *(up for folder in folders for up in folder.parents)}
    nested = [str(folder / name) for folder in sorted(above) for name in _CONVENTIONS]
    found = [path for path in (*nested, *_ROOT_CONVENTIONS) if path in snapshot]
    present = [name for name in map(display_name, found) if (snapshot.folder / name).is_file()]
    return present[:_MAX_CONVENTIONS]
