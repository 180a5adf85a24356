"""Keeps the paths that callers and models name inside the folders that they may use."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from quorum.core.errors import UsageError
from quorum.core.settings import Settings

ROOTS_VARIABLE = "CODE_QUORUM_HELPER_ALLOWED_ROOTS"


def resolve_inside(root: Path, relative: str) -> Path | None:
    """Where `relative` leads once links are followed, or None if that is not inside `root`."""
    path = PurePosixPath(relative)
    if path.is_absolute() or ".." in path.parts:
        return None
    resolved = _resolved(root / path)
    return resolved if resolved and resolved.is_relative_to(os.path.realpath(root)) else None


def confine(root: Path, relative: str, what: str) -> Path:
    """Like `resolve_inside`, but refuses by name. `what` is, say, "The scope path"."""
    resolved = resolve_inside(root, relative)
    if resolved is None:
        raise UsageError(
            f"{what} {relative!r} is absolute, holds `..` or leads outside {root}",
            remedy="Give a relative path to something inside that folder",
            code="outside",
        )
    return resolved


def allowed_roots(settings: Settings, host_folders: Sequence[Path] = ()) -> list[Path]:
    """The folders that an MCP host may have reviewed. `host_folders` are those it reports."""
    if listed := os.environ.get(ROOTS_VARIABLE):
        named = [Path(os.path.expanduser(part.strip())) for part in listed.split(os.pathsep)]
    elif settings.allowed_roots is not None:
        named = list(settings.allowed_roots)
    else:
        home = Path.home().resolve()
        projects = [folder for folder in host_folders if not home.is_relative_to(folder.resolve())]
        named = [home / "Code", home / "src", *projects]
    return [Path(os.path.realpath(root)) for root in named if root.is_absolute()]


def require_allowed(folder: Path, roots: Sequence[Path]) -> None:
    resolved = _resolved(folder)
    if resolved and any(resolved.is_relative_to(root) for root in roots):
        return
    resolved = resolved or folder
    remedy = f"Ask the user to run `quorum allow {resolved}`"
    if os.environ.get(ROOTS_VARIABLE):
        remedy = f"Ask the user to add it to {ROOTS_VARIABLE}"
    listed = ", ".join(map(str, roots)) or "none is set"
    raise UsageError(
        f"{resolved} is not under an allowed root ({listed})", remedy=remedy, code="not_allowed"
    )


def _resolved(path: Path) -> Path | None:
    try:
        resolved = os.path.realpath(path)
        # At a loop, realpath gives up and leaves the links after it unresolved.
        return Path(resolved) if os.path.realpath(resolved) == resolved else None
    except ValueError:  # a NUL, or a character that no file name can hold
        return None


def config_folder() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def state_folder() -> Path:
    return _xdg("XDG_STATE_HOME", ".local/state")


def cache_folder() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def make_private(folder: Path) -> Path:
    """Create a folder that only this user can enter, and close an existing one likewise."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def _xdg(variable: str, default: str) -> Path:
    chosen = Path(os.environ.get(variable, ""))
    # The XDG rules ignore a relative value, which would also point into the reviewed project.
    return (chosen if chosen.is_absolute() else Path.home() / default) / "code-quorum"
