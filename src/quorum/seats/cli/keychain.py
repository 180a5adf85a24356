"""Finds out whether the macOS Keychain holds a CLI's login, without reading any secret."""

import subprocess
import sys
from pathlib import Path

from quorum.sandbox import programs
from quorum.sandbox.backends.choose import NoSandbox, sandbox_for
from quorum.sandbox.policy import Policy

_NOT_FOUND = 44
_PATIENCE_SECONDS = 5


def may_hold(service: str, account: str | None = None) -> bool:
    """Return False only if the item is surely absent. In doubt, the CLI itself gets to try."""
    if sys.platform != "darwin":
        return False
    # Without `-w` or `-g` this prints no secret, so macOS does not ask for permission.
    argv = [str(programs.find("security") or "security"), "find-generic-password", "-s", service]
    argv += ["-a", account] if account else []
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
        )
        if done.returncode != _NOT_FOUND:
            return True
        # This fails inside a host's sandbox, which can hide an item that the seat helper sees.
        sandbox_for(Policy(), Path("/"))
    except (OSError, subprocess.TimeoutExpired, NoSandbox):
        return True
    return False
