"""Decides which folders an MCP host may have reviewed."""

import os
from collections.abc import Sequence
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.settings import Settings
from quorum.core.system.paths import follow_links, is_under

ROOTS_VARIABLE = "CODE_QUORUM_HELPER_ALLOWED_ROOTS"


def allowed_roots(settings: Settings, host_folders: Sequence[Path] = ()) -> list[Path]:
    """Return the allowed folders. `host_folders` are the projects that the host reports."""
    if listed := os.environ.get(ROOTS_VARIABLE):
        named = [Path(os.path.expanduser(part.strip())) for part in listed.split(os.pathsep)]
    elif settings.allowed_roots is not None:
        named = list(settings.allowed_roots)
    else:
        home = Path.home().resolve()
        projects = [folder for folder in host_folders if not is_under(home, folder.resolve())]
        named = [home / "Code", home / "src", *projects]
    return [Path(os.path.realpath(root)) for root in named if root.is_absolute()]


def require_allowed(folder: Path, roots: Sequence[Path]) -> None:
    resolved = follow_links(folder)
    if resolved and any(is_under(resolved, root) for root in roots):
        return
    resolved = resolved or folder
    remedy = f"Ask the user to run `quorum allow {resolved}`"
    if os.environ.get(ROOTS_VARIABLE):
        remedy = f"Ask the user to add it to {ROOTS_VARIABLE}"
    listed = ", ".join(map(str, roots)) or "none is set"
    raise UsageError(
        f"{resolved} is not under an allowed root ({listed})", remedy=remedy, code="not_allowed"
    )
