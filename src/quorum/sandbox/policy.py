"""Describes what a sandboxed process may see and change. Each back end enforces it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Access = Literal["hidden", "read", "write"]

_MAX_LINKS = 40

SYSTEM_FOLDERS = tuple(
    map(Path, ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"))
)
# These are often links that lead out of /etc, for example to /run.
NETWORK_FILES = tuple(
    Path("/etc", name)
    for name in ("resolv.conf", "hosts", "nsswitch.conf", "localtime", "ssl/certs", "ssl/cert.pem")
)
# File modes keep these from everyone but root, who may be the user in a container.
_SYSTEM_SECRETS = tuple(
    Path("/etc", name)
    for name in ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private")
)


@dataclass(frozen=True)
class Login:
    """A token file that a CLI reads and refreshes in place."""

    token: Path
    companions: tuple[str, ...] = ()
    """A refresh makes locks and new files beside the token, whose names start with these."""
    keychain: bool = False
    """On macOS the token is in the Keychain, and the file may be missing."""


@dataclass(frozen=True)
class Mount:
    """A file or folder that is shown at another path. Only bubblewrap can do this."""

    source: Path
    place: Path
    access: Access = "read"


@dataclass(frozen=True)
class Limits:
    """What a program and all its children may use. The defaults are those of a proof."""

    seconds: float = 60
    memory_bytes: int = 2 << 30
    processes: int = 128
    file_bytes: int = 256 << 20
    disk_bytes: int = 1 << 30
    new_files: int = 20_000
    output_bytes: int = 1 << 20


@dataclass(frozen=True)
class Policy:
    """The system folders are always readable. Everything else is closed unless it is named here."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """These are closed even inside something readable. A path above may reopen a part of one."""
    login: Login | None = None
    runs_commands: bool = True
    """This is False when the model has no shell. Only then may Landlock replace bubblewrap."""
    own_sandbox: bool = False
    """The program confines its model's commands itself, so it must be able to start a sandbox."""
    mounts: tuple[Mount, ...] = ()
    """A mount replaces every other rule for its place and for the paths inside it."""
    network: bool = True
    listens: bool = False
    """With no network, the program may still serve and call localhost. On Linux it always may."""
    limits: Limits | None = None
    shared_temp: Path | None = None
    """Under limits, bubblewrap shows this folder as /tmp. Without it, /tmp is read-only."""

    def named(self) -> Iterator[tuple[Path, Access]]:
        """List each path with its links unresolved. Of two rules for one path, the later wins."""
        yield from ((path, "hidden") for path in (*_SYSTEM_SECRETS, *self.hidden))
        yield from ((path, "read") for path in (*SYSTEM_FOLDERS, *NETWORK_FILES, *self.readable))
        yield from ((path, "write") for path in self.writable)
        if self.login:
            yield self.login.token, "write"

    def rules(self) -> dict[Path, Access]:
        """Return the real paths that exist. Any other has the access of its nearest ancestor."""
        rules = {real(path): access for path, access in self.named() if os.path.exists(path)}
        mounted = {mount.place: mount.access for mount in self.mounts}
        uncovered = (path for path in rules if not any(map(path.is_relative_to, mounted)))
        return {path: rules[path] for path in uncovered} | mounted


def access_above(path: Path, rules: dict[Path, Access]) -> Access | None:
    return next((rules[parent] for parent in path.parents if parent in rules), None)


def outermost_first(rules: dict[Path, Access]) -> list[tuple[Path, Access]]:
    return sorted(rules.items(), key=lambda rule: rule[0].parts)


def links_to(path: Path, followed: int = 0) -> Iterator[Path]:
    """List each link on the way to `path`."""
    for step in (*reversed(path.parents), path):
        if followed < _MAX_LINKS and os.path.islink(step):
            link = real(step.parent) / step.name
            yield link
            yield from links_to(link.parent / os.readlink(link), followed + 1)


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))
