"""Chooses the strongest back end that this machine can apply to a policy, or refuses."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from quorum.core.errors import SeatError
from quorum.core.text import one_line
from quorum.sandbox import reaper
from quorum.sandbox.backends import bubblewrap, landlock, seatbelt
from quorum.sandbox.policy import Policy

Tier = Literal["bubblewrap", "landlock", "seatbelt", "native"]

_PROBE_SECONDS = 20
_INSTALL = "Install it, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`"
UNBLOCK = (
    "Let bubblewrap create user namespaces: on Ubuntu 24.04 and later, give it an AppArmor "
    "profile with `userns` or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; "
    "in a container, allow them. An `api` seat needs no sandbox"
)
_USE_API = "Use an `api` seat, which runs no program"
# Only successes are remembered, so that a fix takes effect without a restart.
_working: set[tuple[str, ...]] = set()


class NoSandbox(SeatError):
    code = "sandbox"


class AlreadySandboxed(NoSandbox):
    """Our sandbox cannot start because Code Quorum itself runs inside one."""


@dataclass(frozen=True)
class Sandbox:
    tier: Tier
    wrapper: list[str] = field(default_factory=list)
    landlock_grants: dict[str, int] | None = None


def sandbox_for(policy: Policy, cwd: Path, platform: str = sys.platform) -> Sandbox:
    """Choose a back end. This blocks for a moment, since each is tried before its first use."""
    if platform == "linux":
        return _on_linux(policy, cwd)
    if platform == "darwin":
        return _on_macos(policy)
    raise NoSandbox(f"There is no sandbox for {platform}", remedy=_USE_API)


def _on_linux(policy: Policy, cwd: Path) -> Sandbox:
    if bwrap := shutil.which("bwrap"):
        trial = Policy(readable=(Path(bwrap),), network=policy.network)
        probe = bubblewrap.wrapper(bwrap, trial, Path("/"))
        if policy.own_sandbox:
            probe += [bwrap, "--unshare-user", "--ro-bind", "/", "/", "--"]
        if not (problem := _problem_with(probe)):
            return Sandbox("bubblewrap", bubblewrap.wrapper(bwrap, policy, cwd))
        refusal = NoSandbox(f"Its sandbox, bubblewrap, cannot start: {problem}", remedy=UNBLOCK)
    else:
        refusal = NoSandbox("Its sandbox, bubblewrap, is not installed", remedy=_INSTALL)
    needs_more = policy.runs_commands or policy.mounts or not policy.network
    if needs_more or reaper.landlock_version() < reaper.LANDLOCK_NEEDED:
        raise refusal
    return Sandbox("landlock", landlock_grants=landlock.grants(policy))


def _on_macos(policy: Policy) -> Sandbox:
    if problem := _problem_with(seatbelt.wrapper(Policy())):
        if "sandbox_apply" in problem:
            raise AlreadySandboxed(
                "Its sandbox cannot start, because Code Quorum itself runs inside one",
                remedy="Start the review from a terminal, or use an `api` seat",
            )
        raise NoSandbox(f"Its sandbox, Seatbelt, cannot start: {problem}", remedy=_USE_API)
    if policy.mounts or (policy.own_sandbox and not policy.network):
        raise NoSandbox("Seatbelt cannot apply this program's policy", remedy=_USE_API)
    # Seatbelt does not nest, so a program that needs it for its own sandbox cannot be wrapped.
    return (
        Sandbox("native") if policy.own_sandbox else Sandbox("seatbelt", seatbelt.wrapper(policy))
    )


def _problem_with(wrapper: list[str]) -> str | None:
    argv = (*wrapper, "/bin/sh", "-c", ":")
    if argv in _working:
        return None
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env={},
            timeout=_PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "it hangs"
    except OSError as error:
        return error.strerror or "it cannot be run"
    if done.returncode:
        return one_line(done.stderr.decode(errors="replace"), 200) or f"exit {done.returncode}"
    _working.add(argv)
    return None
