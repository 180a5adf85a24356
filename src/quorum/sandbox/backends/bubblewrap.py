"""Turns a policy into a bubblewrap command, which mounts the allowed paths into an empty root."""

import os
from pathlib import Path

from quorum.sandbox.policy import (
    Access,
    Login,
    Policy,
    access_above,
    links_to,
    outermost_first,
    real,
)

_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc"),
    *("--die-with-parent", "--new-session", "--cap-drop", "ALL"),
)
# A root without capabilities cannot map itself into the sandbox that codex starts inside ours.
_NOT_ROOT = ("--uid", "1000", "--gid", "1000")


def wrapper(bwrap: str, policy: Policy, cwd: Path) -> list[str]:
    """Return what goes in front of the program's own arguments."""
    rules = policy.rules()
    if policy.login and policy.login.companions:
        rules = _with_login_folder(rules, policy.login)
    argv = [bwrap, *_ISOLATION, *(_NOT_ROOT if os.getuid() == 0 else ())]
    argv += [] if policy.network else ["--unshare-net"]
    argv += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    sealed = ["/"]
    if policy.limits:
        # Files in these folders would be held in memory, where no limit counts them.
        sealed.append("/dev")
        for folder in ("/tmp", "/dev/shm"):
            argv += ["--bind", str(policy.shared_temp), folder] if policy.shared_temp else []
        sealed += [] if policy.shared_temp else ["/tmp"]
    sources = {mount.place: mount.source for mount in policy.mounts}
    for path, access in outermost_first(rules):
        above = access_above(path, rules)
        if access == above and path not in sources:
            continue
        if access != "hidden":
            source = sources.get(path, path)
            argv += ["--bind" if access == "write" else "--ro-bind", str(source), str(path)]
        elif path.is_dir():
            argv += ["--tmpfs", str(path)]
            sealed.append(str(path))
        elif above:
            argv += ["--ro-bind", os.devnull, str(path)]
    # A mount holds only the place where links end, so the links on the way are made again.
    shown = [path for path, access in policy.named() if access != "hidden"]
    for link in sorted({link for path in shown for link in links_to(path)}):
        if access_above(link, rules) in (None, "hidden"):
            argv += ["--symlink", os.readlink(link), str(link)]
    for folder in sealed:
        argv += ["--remount-ro", folder]
    return [*argv, "--chdir", str(cwd), "--"]


def _with_login_folder(rules: dict[Path, Access], login: Login) -> dict[Path, Access]:
    """Nothing can be renamed onto a mount, so the folder is mounted and all else in it covered."""
    token = real(login.token)
    if token not in rules:
        return rules
    # A link needs no cover: what it leads to is outside the sandbox.
    others = (
        entry for entry in token.parent.iterdir() if entry.exists() and not entry.is_symlink()
    )
    # The locks stay shared with the user's own sessions, since a refresh token works only once.
    covered: dict[Path, Access] = {
        entry: "hidden" for entry in others if not entry.name.startswith(login.companions)
    }
    return covered | rules | {token.parent: "write"}
