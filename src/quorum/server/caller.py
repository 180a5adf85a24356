"""What a tool's handler knows about the host that calls it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import anyio
from anyio.abc import TaskGroup
from mcp.server import ServerRequestContext

from quorum.core.errors import QuorumError, UsageError
from quorum.core.projects.allowed_roots import allowed_roots, require_allowed
from quorum.core.settings import Settings

_CLIENTS = {"claude-code": "claude", "codex-mcp-client": "codex"}
# Claude Code moves a call to the background at 120 s, and many clients give up at 60 s.
KNOWN_HOST_WAIT_SECONDS = 100
OTHER_HOST_WAIT_SECONDS = 50
# Codex adds its working folder to each call if a server declares this capability.
CODEX_STATE = "codex/sandbox-state-meta"


@dataclass
class ActiveRun:
    """A run that this server is carrying out."""

    ended: anyio.Event = field(default_factory=anyio.Event)
    failure: QuorumError | None = None


@dataclass(frozen=True)
class Caller:
    request: ServerRequestContext[Any]
    declared_host: str | None
    background: TaskGroup
    """It outlives the request, so that cancelling a call does not cancel a run."""
    active: dict[str, ActiveRun]
    asks_github: bool
    """Whether `pull_requests` was on when the tools told the host which of them go online."""

    @property
    def host(self) -> str | None:
        """`claude`, `codex`, or None for any other client."""
        declared = self.declared_host or os.environ.get("CODE_QUORUM_HOST", "").strip().lower()
        if declared in _CLIENTS.values():
            return declared
        client = self.request.session.client_params
        return _CLIENTS.get(client.client_info.name) if client else None

    @property
    def identity(self) -> str | None:
        """The value by which the hooks recognise this caller. See `stop_hook`."""
        # Another client may have inherited Claude Code's variables from a shell.
        if self.host == "claude":
            session = os.environ.get("CLAUDE_CODE_SESSION_ID")
            return f"{session} {self._meta.get('claudecode/toolUseId', '')}" if session else None
        return self._meta.get("sessionId") if self.host == "codex" else None

    @property
    def longest_wait(self) -> float:
        return KNOWN_HOST_WAIT_SECONDS if self.host else OTHER_HOST_WAIT_SECONDS

    @property
    def project_folder(self) -> Path | None:
        return next(self._project_folders(), None)

    def require_allowed(self, folder: Path, settings: Settings) -> None:
        require_allowed(folder, allowed_roots(settings, list(self._project_folders())))

    @property
    def _meta(self) -> dict[str, Any]:
        return dict(self.request.meta or {})

    def _project_folders(self) -> Iterator[Path]:
        """Yield the folders that the host program reports, which its model cannot set."""
        reported = [os.environ.get("CLAUDE_PROJECT_DIR", "")]
        # The keys are the roots of git repositories, so a folder outside git is not among them.
        turn = self._meta.get("x-codex-turn-metadata")
        if isinstance(turn, dict) and isinstance(turn.get("workspaces"), dict):
            reported += turn["workspaces"]
        if isinstance(state := self._meta.get(CODEX_STATE), dict):
            reported.append(unquote(str(state.get("sandboxCwd")).removeprefix("file://")))
        return (Path(path) for path in reported if isinstance(path, str) and os.path.isabs(path))


def absolute_cwd(cwd: str | None) -> Path:
    if not cwd or not os.path.isabs(cwd) or "\0" in cwd:
        raise UsageError(
            "`cwd` is missing or not absolute", remedy="Give the project folder's absolute path"
        )
    return Path(os.path.realpath(cwd))
