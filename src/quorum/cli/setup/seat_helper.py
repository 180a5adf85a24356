"""The commands that install, run and describe the seat helper."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.output import AsJson, print_json, say
from quorum.core.text import one_line

if TYPE_CHECKING:
    from quorum.setup.helper_agent import HelperStatus

Roots = Annotated[
    list[Path] | None,
    typer.Option(
        "--allowed-root",
        metavar="DIR",
        help="Serve projects under this folder; may be repeated. Default: the allowed roots.",
    ),
]


def install(roots: Roots = None) -> None:
    """Install the seat helper on macOS, for a host whose sandbox blocks ours."""
    from quorum.setup import helper_agent

    _print(helper_agent.install(roots or []))


def status(as_json: AsJson = False) -> None:
    """Say whether the seat helper is ready. Exits 1 if it is not."""
    from quorum.setup import helper_agent

    found = helper_agent.status()
    if as_json:
        print_json(found.model_dump())
    else:
        _print(found)
    raise typer.Exit(0 if found.ready else 1)


def run(roots: Roots = None) -> None:
    """Run the seat helper in the foreground."""
    import anyio

    # The helper serves the kinds of reply that are loaded, and this loads those of a council.
    import quorum.council.service  # noqa: F401
    from quorum.seats.helper.protocol import socket_path
    from quorum.seats.helper.server import serve

    folders = [Path(os.path.expanduser(root)) for root in roots or []]
    anyio.run(serve, folders, lambda: say(f"The seat helper listens on {socket_path()}."))


def _print(found: "HelperStatus") -> None:
    from quorum.setup.helper_agent import plist_path

    if found.problem:
        lines = [f"{found.problem.cause}.", f"{found.problem.remedy}."]
        lines.append("It is needed only when a host's sandbox keeps ours from starting.")
    else:
        lines = [f"The seat helper {found.version} is ready on {found.socket}."]
        lines.append(f"Allowed roots: {', '.join(found.allowed_roots) or 'none'}")
    lines += [f"LaunchAgent: {plist_path()}"] if found.installed else []
    typer.echo("\n".join(map(one_line, lines)))
