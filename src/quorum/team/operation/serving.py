"""Starts the server's processes."""

import os
import socket
from collections.abc import Callable
from tempfile import TemporaryDirectory

import uvicorn

from quorum.core.errors import UsageError
from quorum.core.network.http import is_loopback
from quorum.core.text import counted
from quorum.team import models
from quorum.team.accounts import links
from quorum.team.context import Team, open_team
from quorum.team.integrations.connections import encrypt_anew
from quorum.team.settings import PREFIX, load_team_settings

_SHUTDOWN_SECONDS = 10
_EVERY_ADDRESS = ("0.0.0.0", "::", "")


def serve(host: str, port: int, workers: int, greet: Callable[[Team], None]) -> None:
    """Serve until a signal comes. `greet` runs once the port is taken and the database is ready."""
    settings = load_team_settings()
    models.check(settings)
    with _listen(host, port) as listener, TemporaryDirectory(prefix="quorum-metrics-") as metrics:
        name = "127.0.0.1" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        url = settings.public_url or f"http://{name}:{listener.getsockname()[1]}"
        with open_team(settings, serving_at=url) as team:
            greet(team)
        # Each worker reads its settings for itself.
        os.environ[f"{PREFIX}PUBLIC_URL"] = url
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        uvicorn.run(
            "quorum.team.app:create_app",
            factory=True,
            fd=listener.fileno(),
            workers=workers,
            lifespan="on",
            log_level="warning",
            # The paths of links and invites are secrets.
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )


def greeting(team: Team, host: str) -> list[str]:
    lines = [f"The team server is at {team.url}"]
    if is_loopback(team.url) and not team.settings.public_url and host in _EVERY_ADDRESS:
        lines.append(f"For other machines, set {PREFIX}PUBLIC_URL to the address that they use.")
    if team.settings.old_secret_key:
        lines.append(_rotate_key(team))
    if link := links.issue_for_setup(team):
        lines.append(f"Open this one-time link to become its first administrator: {link}")
    return lines


def _rotate_key(team: Team) -> str:
    old = f"{PREFIX}OLD_SECRET_KEY"
    if unreadable := encrypt_anew(team):
        return f"Neither key opens {counted(unreadable, 'stored secret')}. Check {old}."
    return f"Every stored secret is encrypted with the new key. You can now unset {old}."


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = f"The server cannot listen on {host}, port {port}: {error.strerror}"
        raise UsageError(cause, remedy="Choose another --port or --host") from None
    # Connections inherit this. Without it, each reply in two parts waits 40 ms for the client.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
