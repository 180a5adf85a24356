"""Adds a folder to those that an MCP host may have reviewed."""

import os
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.projects.allowed_roots import ROOTS_VARIABLE
from quorum.core.settings import parse_settings, settings_path
from quorum.core.system.paths import is_under
from quorum.doctor.machine import holds_home
from quorum.sandbox.policy import real
from quorum.setup.seat_settings import SetupOutcome
from quorum.setup.settings_writer import edit, with_roots

_DEFAULTS = ("~/Code", "~/src")


def allow(typed: str) -> SetupOutcome:
    folder = real(os.path.expanduser(typed))
    if not (typed and os.path.isdir(folder)):
        raise UsageError(f"{typed!r} is not a folder", remedy="Name a folder that exists")
    if not str(folder).isprintable():
        cause = f"The name {str(folder)!r} cannot be kept in models.toml"
        raise UsageError(cause, remedy="Allow the folder above it")
    message = ""
    warnings: list[str] = []

    def change(text: str) -> str:
        nonlocal message, warnings
        listed = parse_settings(text).allowed_roots
        roots = [
            real(os.path.expanduser(root)) for root in (_DEFAULTS if listed is None else listed)
        ]
        message, warnings = f"Allowed {folder} in {settings_path()}.", []
        if above := [root for root in roots if is_under(folder, root)]:
            message = f"{folder} is already allowed by the root {above[0]}."
            return text
        if listed is None:
            warnings.append(
                f"The defaults, {' and '.join(_DEFAULTS)}, are listed with it. The folder that a "
                "host reports as its project is no longer allowed by itself."
            )
        return with_roots(text, [*(_DEFAULTS if listed is None else ()), _portable(folder)])

    edit(change)
    if holds_home(folder):
        warnings.append(
            f"{folder} holds all your files, so a host can now send any of them to a model. To "
            "undo this, take it out of `allowed_roots`."
        )
    if os.environ.get(ROOTS_VARIABLE):
        warnings.append(f"{ROOTS_VARIABLE} overrides the file. Add the folder there, or unset it.")
    return SetupOutcome([message], warnings)


def _portable(folder: Path) -> str:
    home = real(Path.home())
    return str("~" / folder.relative_to(home)) if folder.is_relative_to(home) else str(folder)
