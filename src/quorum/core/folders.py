"""Where Code Quorum keeps its own files."""

import os
from pathlib import Path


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
