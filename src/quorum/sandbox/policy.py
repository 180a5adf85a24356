"""What a fenced process may see and change. Each back end enforces this one description."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Access = Literal["hidden", "read", "write"]

SYSTEM_FOLDERS = tuple(
    map(Path, ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"))
)
# Often links that lead out of /etc, to /run for one.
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
    """A token file that a CLI reads and refreshes where it lies."""

    token: Path
    companions: tuple[str, ...] = ()
    """How the names begin of the locks and new files that a refresh makes beside the token."""
    keychain: bool = False
    """On macOS the token is in the Keychain, and the file may be missing."""


@dataclass(frozen=True)
class Policy:
    """The system folders are readable and the network is open. The rest is as named here."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """Closed even inside something readable. A path named above may reopen a part of one."""
    login: Login | None = None
    runs_commands: bool = True
    """False when the model has no shell, which is what lets Landlock stand in for bubblewrap."""
    own_sandbox: bool = False
    """The program fences its model's commands itself, so it must be able to start a sandbox."""

    def named(self) -> Iterator[tuple[Path, Access]]:
        """Every path as it was given, links and all. Of two rules for one path, the later wins."""
        yield from ((path, "hidden") for path in (*_SYSTEM_SECRETS, *self.hidden))
        yield from ((path, "read") for path in (*SYSTEM_FOLDERS, *NETWORK_FILES, *self.readable))
        yield from ((path, "write") for path in self.writable)
        if self.login:
            yield self.login.token, "write"

    def rules(self) -> dict[Path, Access]:
        """The real paths that exist. A path has the access of its nearest ancestor among them."""
        return {real(path): access for path, access in self.named() if os.path.exists(path)}


def access_above(path: Path, rules: dict[Path, Access]) -> Access | None:
    return next((rules[parent] for parent in path.parents if parent in rules), None)


def outermost_first(rules: dict[Path, Access]) -> list[tuple[Path, Access]]:
    return sorted(rules.items(), key=lambda rule: rule[0].parts)


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))
