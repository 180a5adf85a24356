"""Finds what a project's own commands need: its dependency folders and its interpreters."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.core.projects.project import Project
from quorum.core.settings import EnvironmentSettings
from quorum.sandbox import programs
from quorum.sandbox.policy import SYSTEM_FOLDERS, real
from quorum.sandbox.programs import Program

DEPENDENCY_NAMES = (".venv", "venv", "node_modules")

_INTERPRETERS = ("python", "python3", "node", "bun", "deno", "ruby", "perl", "php", "bash", "sh")
_TOOLS = ("git", "npm", "npx", "pnpm", "yarn", "uv")


@dataclass(frozen=True)
class Environment:
    project: Project
    settings: EnvironmentSettings
    checkouts: tuple[Path, ...]
    """The project's root comes first. Commands see nothing of these but the dependency folders."""
    folders: Mapping[Path, Path]
    """This maps each dependency folder's path within the project to its real path."""
    programs: tuple[Program, ...]
    readable: tuple[Path, ...]
    lock_digest: str | None = None
    """Once `setup` has run, this identifies the lock files that it ran on."""

    @property
    def interpreters(self) -> list[str]:
        """List the interpreters that a command can start by name."""
        own = (folder / "bin" / name for folder in self.folders.values() for name in _INTERPRETERS)
        paths = (*filter(programs.is_executable, own), *(each.path for each in self.programs))
        names = {path.name for path in paths}
        return [name for name in _INTERPRETERS if name in names]

    def within_project(self, path: Path) -> Path | None:
        """Return the part of `path` below the checkout that holds it, if one does."""
        return _below(path, self.checkouts)

    def is_project_code(self, path: Path) -> bool:
        """Tell whether a path leads into a checkout, and not into a dependency folder."""
        in_checkout = self.within_project(real(path)) is not None
        return in_checkout and _below(real(path), list(self.folders.values())) is None


def find_environment(
    project: Project,
    settings: EnvironmentSettings,
    list_untracked: Callable[[Path], Iterable[str]],
) -> Environment:
    """Look in the project, and then in the main checkout if it is a linked worktree.

    Only untracked folders count. A tracked one is the reviewed code's, and could lead anywhere.
    """
    checkouts = [real(project.root)]
    if project.is_git and (common := real(project.key)).name == ".git":
        checkouts = list(dict.fromkeys([*checkouts, common.parent]))
    inside = {path: _below(real(path), checkouts) for path in settings.read_paths}
    named = [*map(Path, settings.folders), *filter(None, inside.values())]
    folders: dict[Path, Path] = {}
    for checkout in checkouts:
        untracked = set(map(Path, list_untracked(checkout)))
        usual = (path / name for path in untracked for name in ("", *DEPENDENCY_NAMES))
        candidates = [path for path in usual if is_dependency_folder(checkout / path)]
        candidates += [path for path in named if not untracked.isdisjoint((path, *path.parents))]
        for path in sorted(candidates):
            source = real(checkout / path)
            is_private = any(
                each.is_relative_to(source) for each in (real(Path.home()), *checkouts)
            )
            is_new = folders.keys().isdisjoint((path, *path.parents))
            if os.path.isdir(source) and is_new and not is_private and _is_ours(checkout, path):
                folders[path] = source
    pythons = [folder / "bin/python" for folder in folders.values() if is_virtualenv(folder)]
    found = (programs.find(name) for name in (*_INTERPRETERS, *_TOOLS))
    outside = [path for path in found if path and _below(path, checkouts) is None]
    readable = [path for path, part in inside.items() if part is None]
    readable += [file for python in _described(pythons) for file in python.files]
    tools = tuple(_described(outside))
    return Environment(project, settings, tuple(checkouts), folders, tools, tuple(readable))


def is_dependency_folder(folder: Path) -> bool:
    if folder.name == "node_modules":
        return os.path.isdir(folder)
    return folder.name in DEPENDENCY_NAMES and is_virtualenv(folder)


def is_virtualenv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


def search_path(tools: Iterable[Program], read_paths: Sequence[Path]) -> list[str]:
    """Return the folders of `tools`, and the entries of the user's PATH that the sandbox shows."""
    listed = [Path(entry) for entry in os.get_exec_path()]
    own = [folder for tool in tools for folder in (tool.path.parent, *tool.search_path)]
    shown = (*SYSTEM_FOLDERS, *read_paths)
    # The user's order is kept, or a program such as `make` would put /usr/bin before their Python.
    usual = [each for each in listed if each in own or any(map(each.is_relative_to, shown))]
    unlisted = [folder for folder in own if folder not in listed]
    return list(dict.fromkeys(map(str, (*unlisted, *usual, *programs.system_path()))))


def _is_ours(checkout: Path, path: Path) -> bool:
    """Leave out the folders of a nested repository, and those that lie behind a link."""
    parents = [checkout / parent for parent in path.parents[:-1]]
    return not any(os.path.islink(each) or os.path.lexists(each / ".git") for each in parents)


def _described(paths: Iterable[Path]) -> Iterator[Program]:
    for path in paths:
        # A broken install is left out, so that only a command that needs it fails.
        with suppress(SeatError, OSError):
            yield programs.describe(path)


def _below(path: Path, folders: Sequence[Path]) -> Path | None:
    # The file system is asked, since it may ignore case.
    for parent in (path, *path.parents):
        with suppress(OSError):
            if parent in folders or any(map(parent.samefile, folders)):
                return path.relative_to(parent)
    return None
