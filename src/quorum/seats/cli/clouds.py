"""Lets a CLI reach its model through a cloud account, when the seat's `env` switches it there."""

import os
from collections.abc import Iterable
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.sandbox.workspace import Workspace
from quorum.seats.cli import probe
from quorum.seats.cli.own_settings import is_on
from quorum.seats.model import Seat

LOGIN = (
    "Check that the seat's `env` names the cloud's credentials, or that its `read_paths` lists "
    "their folder, such as ~/.aws or ~/.config/gcloud, and that they have not expired"
)
_FOLDERS = (".aws", ".config/gcloud")
_FILE_VARIABLES = (
    *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("AWS_CA_BUNDLE", "GOOGLE_APPLICATION_CREDENTIALS"),
)


def is_switched(seat: Seat, switch: str) -> bool:
    return switch in seat.env and is_on(os.environ.get(switch))


def require_arrived(seat: Seat, switches: Iterable[str]) -> None:
    """Refuse if no listed switch is set, since a login or a key would reach someone else."""
    listed = [name for name in switches if name in seat.env]
    if listed and not any(name in os.environ for name in listed):
        remedy = "Set it to true where Code Quorum starts, or take it out of the seat's `env`"
        raise SeatError(f"{listed[0]} is not set", remedy=remedy, code="auth")


def folder_links(seat: Seat, workspace: Workspace) -> dict[Path, Path]:
    """A cloud's SDK looks for its folder under HOME, which is the workspace's here."""
    listed = (name for name in _FOLDERS if Path.home() / name in seat.read_paths)
    return {workspace.home / name: Path.home() / name for name in listed}


def credential_files(seat: Seat) -> tuple[Path, ...]:
    """Return the credential files that the variables in the seat's `env` point to."""
    values = (os.environ.get(name, "") for name in _FILE_VARIABLES if name in seat.env)
    return tuple(Path(value) for value in values if os.path.isabs(value) and os.path.isfile(value))


def is_chosen(cloud: str) -> probe.AccessCheck:
    unproved = "that the cloud accepts its credentials, which only a model call shows"
    return probe.AccessCheck(f"It is set to use {cloud}", unproved)
