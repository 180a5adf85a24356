"""Gathers a change's context: its commits, the project's rules, and the commands that show it."""

import shlex
from pathlib import Path, PurePosixPath

from quorum.core.masking import mask_text, safe_text
from quorum.core.text import display_name, one_line
from quorum.material.model import Context, Diff, PullRequest
from quorum.material.snapshot import Snapshot
from quorum.material.targets import Target

_CONVENTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "REVIEW.md", "CONTRIBUTING.md")
_ROOT_CONVENTIONS = (".github/CONTRIBUTING.md", ".github/copilot-instructions.md")
_MAX_COMMITS = 50
_MAX_CONVENTIONS = 20
_LEAST_ROOM, _MOST_ROOM = 1_500, 12_000
_SUBJECT_CHARACTERS = 160


def read_context(target: Target, snapshot: Snapshot, changed: list[str], room: int) -> Context:
    return Context(
        branch=masked_words(target.branch) if target.branch else None,
        commits=_fitted([*map(safe_text, _messages(target))], room),
        conventions=_conventions(snapshot, changed),
    )


def room_for_claims(diff: Diff) -> int:
    """Models review worse in a crowded prompt, so the author's words get a tenth of the diff."""
    size = sum(len(file.text) for part in diff[:1] for file in part)
    return min(max(size // 10, _LEAST_ROOM), _MOST_ROOM)


def with_issues_cut(pull: PullRequest | None, room: int) -> PullRequest | None:
    return pull and pull.model_copy(update={"issues": _fitted(pull.issues, room)})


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


def _fitted(texts: list[str], room: int) -> list[str]:
    """Keep each text's first line, and cut the longest of the rests until all fit in the room."""
    pieces = [text.strip().partition("\n") for text in texts]
    fitted = [one_line(first, _SUBJECT_CHARACTERS) for first, _, _ in pieces]
    rests = [rest.strip() for _, _, rest in pieces]
    for done, index in enumerate(sorted(range(len(rests)), key=lambda index: len(rests[index]))):
        kept = rests[index][: room // (len(rests) - done)]
        room -= len(kept)
        fitted[index] += f"\n\n{kept}{'' if kept == rests[index] else ' [cut]'}".rstrip()
    return fitted


def _messages(target: Target) -> list[str]:
    """Return the messages of the newest commits of the change, oldest first."""
    if target.whole_project or target.head in (None, target.base):
        return []
    span = f"{target.base}..{target.head}" if target.base else str(target.head)
    options = (
        f"--max-count={_MAX_COMMITS}",
        "--reverse",
        "--encoding=UTF-8",
        "--format=%x00%B%x00",
    )
    listing = target.git.run("rev-list", *options, span, "--").decode(errors="replace")
    return listing.split("\0")[1::2]


def _conventions(snapshot: Snapshot, changed: list[str]) -> list[str]:
    """Find the convention files at the root and in the folders above each changed file."""
    folders = {PurePosixPath(folder) for folder in {path.rpartition("/")[0] for path in changed}}
    above = {PurePosixPath(), *folders, *(up for folder in folders for up in folder.parents)}
    nested = [str(folder / name) for folder in sorted(above) for name in _CONVENTIONS]
    found = [path for path in (*nested, *_ROOT_CONVENTIONS) if path in snapshot]
    present = [name for name in map(display_name, found) if (snapshot.folder / name).is_file()]
    return present[:_MAX_CONVENTIONS]
