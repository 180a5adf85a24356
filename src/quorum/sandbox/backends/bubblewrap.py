"""The policy as a bubblewrap command: an empty root with the allowed paths mounted into it."""

import os
from collections.abc import Iterator
from pathlib import Path

from quorum.sandbox.policy import Access, Login, Policy, access_above, outermost_first, real

_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc"),
    *("--die-with-parent", "--new-session", "--cap-drop", "ALL"),
)
# A root without capabilities cannot map itself into the sandbox that codex starts inside ours.
_NOT_ROOT = ("--uid", "1000", "--gid", "1000")
_MAX_LINKS = 40


def wrapper(bwrap: str, policy: Policy, cwd: Path) -> list[str]:
    """What goes in front of the program's own arguments."""
    rules = policy.rules()
    if policy.login and policy.login.companions:
        rules = _with_login_folder(rules, policy.login)
    argv = [bwrap, *_ISOLATION, *(_NOT_ROOT if os.getuid() == 0 else ())]
    argv += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    sealed = ["/"]
    for path, access in outermost_first(rules):
        above = access_above(path, rules)
        if access == above:
            continue
        if access != "hidden":
            argv += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
        elif path.is_dir():
            argv += ["--tmpfs", str(path)]
            sealed.append(str(path))
        elif above:
            argv += ["--ro-bind", os.devnull, str(path)]
    links = {link for path, access in policy.named() if access != "hidden" for link in _links(path)}
    for link in sorted(links):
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


def _links(path: Path, followed: int = 0) -> Iterator[Path]:
    """Each link on the way to `path`. A mount holds only the place where they end."""
    for step in (*reversed(path.parents), path):
        if followed < _MAX_LINKS and os.path.islink(step):
            link = real(step.parent) / step.name
            yield link
            yield from _links(link.parent / os.readlink(link), followed + 1)
