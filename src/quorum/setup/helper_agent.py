"""Installs the seat helper as a macOS LaunchAgent, and says how it is doing."""

import os
import plistlib
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import anyio
from pydantic import BaseModel

import quorum
from quorum.core.errors import Fault, QuorumError, UsageError
from quorum.core.problem import Problem
from quorum.core.projects.allowed_roots import ROOTS_VARIABLE
from quorum.core.system.files import replace_file
from quorum.core.system.paths import cache_folder, make_private
from quorum.core.text import one_line
from quorum.sandbox import programs
from quorum.sandbox.policy import real
from quorum.seats.helper.client import describe
from quorum.seats.helper.protocol import INSTALL, helper_folder, socket_path

LABEL = "code-quorum.seat-helper"
LAUNCHCTL = "/bin/launchctl"
START_SECONDS = 20.0

_RETRY_SECONDS = 0.25
# launchd gives a service nothing of the shell's environment.
_CARRIED = re.compile(
    "XDG_(CONFIG|STATE|CACHE)_HOME|CLAUDE_(SECURESTORAGE_)?CONFIG_DIR|SSL_CERT_(FILE|DIR)"
    f"|NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|(?i:(HTTPS?|ALL|NO)_PROXY)|{ROOTS_VARIABLE}"
)


class HelperStatus(BaseModel):
    installed: bool
    """The LaunchAgent's file exists. A helper in the foreground runs without one."""
    ready: bool
    socket: str
    version: str | None = None
    allowed_roots: list[str] = []
    problem: Problem | None = None


def plist_path() -> Path:
    return Path.home() / "Library/LaunchAgents" / f"{LABEL}.plist"


def status() -> HelperStatus:
    found = HelperStatus(installed=plist_path().exists(), ready=False, socket=str(socket_path()))
    try:
        about = anyio.run(describe)
    except QuorumError as error:
        found.problem = Problem.of(error)
    else:
        found.ready, found.version, found.allowed_roots = True, about.version, about.allowed_roots
    return found


def _existing_folders(roots: Sequence[Path]) -> list[Path]:
    folders = [real(os.path.expanduser(root)) for root in roots]
    for folder in folders:
        if not (folder.is_dir() and str(folder).isprintable()):
            raise UsageError(
                f"{str(folder)!r} cannot be an allowed root",
                remedy="Name a folder that exists and has no control characters in its path",
            )
    return folders


def install(roots: Sequence[Path], platform: str = sys.platform) -> HelperStatus:
    """Replace any earlier install, and return once the helper answers."""
    if platform != "darwin":
        raise UsageError(
            "A LaunchAgent can be installed only on macOS",
            remedy="If a host's sandbox blocks ours here, run `quorum seat-helper` in a terminal",
            code="unsupported",
        )
    _refuse_plugin_cache()
    log = helper_folder() / "log"
    job = _job(_existing_folders(roots), log)
    make_private(cache_folder())
    make_private(log.parent)
    _write(plist_path(), plistlib.dumps(job))
    domain, deadline = f"gui/{os.getuid()}", time.monotonic() + START_SECONDS
    _launchctl("bootout", f"{domain}/{LABEL}")
    # launchd refuses the new job until the old one has ended.
    while refusal := _launchctl("bootstrap", domain, str(plist_path())):
        remedy = f"Run {INSTALL} in a terminal on this Mac's desktop, outside any agent"
        _wait(deadline, Fault(f"launchd refused the seat helper: {refusal}", remedy=remedy))
    while problem := (found := status()).problem:
        _wait(deadline, Fault(problem.cause, remedy=f"See {log}, then run {INSTALL} again"))
    return found


def _refuse_plugin_cache() -> None:
    """Refuse a copy that a plugin upgrade deletes, since launchd would keep trying to start it."""
    home = Path.home()
    caches = [home / ".claude/plugins", home / ".codex/plugins", cache_folder() / "installs"]
    for variable, inside in (("CODEX_HOME", ""), ("CLAUDE_CONFIG_DIR", "plugins")):
        caches += [Path(os.environ[variable], inside)] if os.environ.get(variable) else []
    ours = [real(path) for path in (sys.prefix, sys.executable, quorum.__file__)]
    for cache in caches:
        if any(path.is_relative_to(real(cache)) for path in ours):
            raise UsageError(
                f"This copy of Code Quorum lies in {cache}, where a plugin upgrade replaces it",
                remedy=f"Run `uv tool install .` in a clone, then {INSTALL} from that install",
                code="plugin_cache",
            )


def _job(roots: Sequence[Path], log: Path) -> dict[str, object]:
    found = filter(None, map(programs.find, ("claude", "agy", "gemini", "node", "rg")))
    folders = dict.fromkeys([*(str(path.parent) for path in found), *programs.SYSTEM_PATH])
    env = {
        name: value
        for name, value in os.environ.items()
        # A proxy's address can hold a password.
        if _CARRIED.fullmatch(name) and not ("@" in value and name.upper().endswith("PROXY"))
    }
    start = [sys.executable, "-P", "-c", "from quorum.cli import main; main()", "seat-helper"]
    return {
        "Label": LABEL,
        "ProgramArguments": [*start, *(f"--allowed-root={root}" for root in roots)],
        "EnvironmentVariables": env | {"PATH": os.pathsep.join(folders)},
        "WorkingDirectory": "/",
        "StandardErrorPath": str(log),
        "Umask": 0o077,
        "RunAtLoad": True,
        "KeepAlive": True,
    }


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, content)


def _launchctl(*args: str) -> str | None:
    """Run launchctl, and return its error message if it fails."""
    try:
        done = subprocess.run([LAUNCHCTL, *args], capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return "launchctl hangs"
    said = one_line(done.stderr.decode(errors="replace"), 200)
    return (said or f"exit {done.returncode}") if done.returncode else None


def _wait(deadline: float, otherwise: Fault) -> None:
    if time.monotonic() >= deadline:
        raise otherwise
    time.sleep(_RETRY_SECONDS)
