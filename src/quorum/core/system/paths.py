"""Locates Code Quorum's own folders, and keeps a path that someone else names inside its folder."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from quorum.core.errors import UsageError

OLD_VERSIONS = ".quorum-before"
"""The name of a snapshot's folder for the changed files as they were starts with this."""


def config_folder() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def state_folder() -> Path:
    return _xdg("XDG_STATE_HOME", ".local/state")


def cache_folder() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def make_private(folder: Path) -> Path:
    """Create a folder that only this user can enter, or restrict an existing one."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def resolve_inside(root: Path, relative: str) -> Path | None:
    """Return where `relative` leads after links, or None if that is outside `root`."""
    path = PurePosixPath(relative)
    if path.is_absolute() or ".." in path.parts:
        return None
    resolved = follow_links(root / path)
    return resolved if resolved and resolved.is_relative_to(os.path.realpath(root)) else None


def confine(root: Path, relative: str, what: str) -> Path:
    """Resolve a path inside `root`, or refuse it. `what` names it, as in "The scope path"."""
    resolved = resolve_inside(root, relative)
    if resolved is None:
        raise UsageError(
            f"{what} {relative!r} is absolute, holds `..` or leads outside {root}",
            remedy="Give a relative path to something inside that folder",
            code="outside",
        )
    return resolved


def is_under(path: Path, folder: Path) -> bool:
    """Compare resolved paths by the folders that they name, since macOS ignores letter case."""
    if path.is_relative_to(folder):
        return True
    for ancestor in (path, *path.parents):
        with suppress(OSError):
            if os.path.samefile(ancestor, folder):
                return True
    return False


def follow_links(path: Path) -> Path | None:
    try:
        resolved = os.path.realpath(path)
        # At a loop, realpath gives up and leaves the links after it unresolved.
        return Path(resolved) if os.path.realpath(resolved) == resolved else None
    except ValueError:  # The path has a NUL, or another character that no file name can hold
        return None


def _xdg(variable: str, default: str) -> Path:
    chosen = Path(os.environ.get(variable, ""))
    # The XDG rules ignore a relative value, which would also point into the reviewed project.
    return (chosen if chosen.is_absolute() else Path.home() / default) / "code-quorum"
