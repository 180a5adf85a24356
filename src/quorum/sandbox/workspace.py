"""The private folders, environment and policy of one call to a seat's program."""

import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from quorum.core.paths import cache_folder, config_folder, state_folder
from quorum.core.threads import run_quick
from quorum.sandbox import logins
from quorum.sandbox.policy import SYSTEM_FOLDERS, Login, Policy, real
from quorum.sandbox.programs import SYSTEM_PATH, Program, describe, find
from quorum.sandbox.supervisor import Launch

SEAT_VARIABLE = "CODE_QUORUM_SEAT"

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE"),
)
_INHERITED = (
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "NODE_USE_SYSTEM_CA"),
    *_PROXIES,
    *map(str.lower, _PROXIES),
    *_CERTIFICATES,
)


@dataclass(frozen=True)
class Reach:
    """What a program is given of this machine, whichever program it is."""

    snapshot: Path
    project: Path | None = None
    """The real project, which stays hidden even where it lies inside something readable."""
    env: tuple[str, ...] = ()
    """The names of the variables that it inherits, besides the usual ones."""
    read_paths: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Workspace:
    """All that a seat can write to. It lies in the run's folder, and goes with it at the latest."""

    root: Path

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def start(self) -> Path:
        """Empty, so that a CLI that starts here finds no project settings to obey."""
        return self.root / "start"


@dataclass(frozen=True)
class Invocation:
    """How an adapter wants its program run."""

    program: Program
    args: Sequence[str]
    stdin: str
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[Path, str | Path] = field(default_factory=dict)
    """To be made in the cell first: a file from a text, a link from a path."""
    policy: Policy = field(default_factory=Policy)
    """What it needs beyond its install, the snapshot and the cell."""


@asynccontextmanager
async def prepare_launch(
    reach: Reach, invoke: Callable[[Workspace], Invocation]
) -> AsyncIterator[Launch]:
    """A launch in a fresh cell. With another `argv`, it runs a probe inside the very same fence."""
    with anyio.CancelScope(shield=True):
        root = await run_quick(lambda: tempfile.mkdtemp(prefix="seat-", dir=reach.snapshot.parent))
    workspace, clean_up = Workspace(Path(root)), ExitStack()
    clean_up.callback(remove_folder, workspace.root)
    try:
        launch = await run_quick(lambda: _build_launch(reach, workspace, invoke(workspace)))
        login = launch.policy.login
        clean_up.callback(logins.tidy, login, await run_quick(logins.entries, login))
        yield launch
    finally:
        with anyio.CancelScope(shield=True):
            await run_quick(clean_up.close)


def _build_launch(reach: Reach, workspace: Workspace, invocation: Invocation) -> Launch:
    for folder in (workspace.home, workspace.tmp, workspace.start):
        folder.mkdir()
    for path, content in {
        **_keychain(invocation.policy.login, workspace),
        **invocation.files,
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.touch(mode=0o600)
            path.write_text(content, encoding="utf-8")
    program, wanted = invocation.program, invocation.policy
    # CLIs search with ripgrep, and opencode downloads it when there is none.
    tools = [describe(path) for path in [find("rg")] if path]
    search_path = [*program.search_path, *(tool.path.parent for tool in tools), *SYSTEM_PATH]
    env = {
        "LANG": "C.UTF-8",
        "PATH": os.pathsep.join(dict.fromkeys(map(str, search_path))),
        **{name: os.environ[name] for name in (*_INHERITED, *reach.env) if name in os.environ},
        "HOME": str(workspace.home),
        "TMPDIR": str(workspace.tmp),
        **invocation.env,
        SEAT_VARIABLE: "1",
    }
    certificates = [Path(env[name]) for name in _CERTIFICATES if os.path.isabs(env.get(name, ""))]
    installs = [file for each in (program, *tools) for file in each.files]
    policy = Policy(
        readable=(
            *(reach.snapshot, *installs, *certificates),
            *(*reach.read_paths, *wanted.readable),
        ),
        writable=(workspace.root, *wanted.writable),
        hidden=(*_private_folders(reach), *wanted.hidden),
        login=wanted.login,
        runs_commands=wanted.runs_commands,
        own_sandbox=wanted.own_sandbox,
    )
    argv = [str(program.path), *invocation.args]
    return Launch(argv, env, invocation.cwd, policy, invocation.stdin.encode(errors="replace"))


def _keychain(login: Login | None, workspace: Workspace) -> dict[Path, Path]:
    """macOS looks for the login Keychain under HOME."""
    if login and login.keychain and sys.platform == "darwin":
        return {workspace.home / "Library/Keychains": Path.home() / "Library/Keychains"}
    return {}


def _private_folders(reach: Reach) -> list[Path]:
    """Named, because one may lie inside something readable, as a HOME under /usr does."""
    folders = [Path.home(), state_folder(), config_folder(), cache_folder()]
    # The run's folder holds the other seats' cells.
    folders.append(reach.snapshot.parent)
    folders += [reach.project] if reach.project else []
    # A service account's HOME can be / or /usr/sbin.
    system = [real(folder) for folder in SYSTEM_FOLDERS]
    return [each for each in folders if not any(s.is_relative_to(real(each)) for s in system)]


def remove_folder(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if not root.exists():
        return
    # A program may leave folders read-only, as Go does with its module cache.
    with suppress(OSError):
        root.chmod(0o700)
        for parent, folders, _ in os.walk(root):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(root, ignore_errors=True)
