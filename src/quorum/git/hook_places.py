"""Finds the files that start one of our git hooks, and says whether they still do."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.git.client import Git
from quorum.git.project import find_project

HOOKS = ("pre-push", "post-commit")
LEFTHOOK_JOB = "code-quorum"
OUR_LINES = re.compile(rb"^# >>> code-quorum.*?^# <<< code-quorum\n", re.DOTALL | re.MULTILINE)
_SHELL = re.compile(rb"#! *(?:/\S*/env +|/\S*/)(?:ba|da|k|z)?sh(?: [^\r\n]*)?\n")
_STEMS = ("lefthook", ".lefthook", ".config/lefthook")
_SUFFIXES = (".yml", ".yaml", ".toml", ".json")


@dataclass(frozen=True)
class HookPlaces:
    git: Git
    hook: Path
    """Git runs this file."""
    is_shared: bool
    """That file lies outside the repository's git folder."""
    managed: Path | None = None
    """The project's hook manager runs this script with `sh`."""
    lefthook_settings: Path | None = None

    @property
    def manager_runs(self) -> bool:
        """Say whether git's hook is the manager's, which in a new clone it is not yet."""
        if self.lefthook_settings:
            return b"call_lefthook" in (shell_script(self.hook) or b"")
        return self.managed is not None and self.hook.parent == self.managed.parent / "_"


def is_installed(cwd: Path, hook: str) -> bool:
    return Git(cwd).attempt("config", "--local", f"quorum.{hook}").returncode == 0


def why_idle(cwd: Path, hook: str) -> str | None:
    """Say why git would start no review, for a hook that was installed."""
    places = locate(cwd, hook)
    program = next(iter(shlex.split(places.git.text("config", "--local", f"quorum.{hook}"))), "")
    if not shutil.which(program):
        return f"{program} is gone"
    if OUR_LINES.search(shell_script(places.hook) or b""):
        return None
    if not (places.managed and places.manager_runs and os.access(places.hook, os.X_OK)):
        return f"{places.hook} no longer starts it"
    if (settings := places.lefthook_settings) and not has_lefthook_job(settings):
        return f"{settings} no longer starts it"
    return (
        None
        if OUR_LINES.search(read_if_there(places.managed))
        else f"{places.managed} does not start it"
    )


def locate(cwd: Path, hook: str) -> HookPlaces:
    project = find_project(cwd)
    if not project.is_git:
        raise UsageError(f"{project.root} is in no git repository", remedy="Start in one")
    git, root = Git(project.root), project.root
    # The last value is the one with which our own git commands turn all hooks off.
    chosen = git.text("config", "-z", "--type=path", "--get-all", "core.hooksPath").split("\0")[:-2]
    folder = root / chosen[-1] if chosen else Path(project.key, "hooks")
    if chosen[-1:] == [""] or (folder.exists() and not folder.is_dir()):
        raise UsageError(
            "`core.hooksPath` names no folder, so git runs no hooks here",
            remedy="Unset it, or set it to a folder",
        )
    places = partial(
        HookPlaces, git, folder / hook, not folder.resolve().is_relative_to(project.key)
    )
    if folder.name == "_":
        return places(folder.parent / hook)
    if settings := _lefthook_settings(root):
        return places(root / ".lefthook-local" / hook / LEFTHOOK_JOB, settings)
    return places(root / ".husky" / hook if not chosen and (root / ".husky").is_dir() else None)


def shell_script(path: Path) -> bytes | None:
    """Return the hook's text if our lines can go into it. A link's target is not ours to edit."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.X_OK):
        return None
    script = path.read_bytes()
    return script if _SHELL.match(script) else None


def read_if_there(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _lefthook_settings(root: Path) -> Path | None:
    """Return where the local settings are or would be, or None if lefthook is not used here."""
    names = [(stem, suffix) for stem in _STEMS for suffix in _SUFFIXES]
    found = [root / f"{stem}-local{end}" for stem, end in names]
    new = [f"{stem}-local.yml" for stem, end in names if (root / f"{stem}{end}").is_file()]
    return next(filter(Path.is_file, found), root / new[0] if new else None)


def has_lefthook_job(settings: Path) -> bool:
    return LEFTHOOK_JOB.encode() in read_if_there(settings)
