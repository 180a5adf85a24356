"""Builds the private folders, environment and policy of one call to a seat's program."""

import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio

from quorum.core.system.paths import cache_folder, config_folder, state_folder
from quorum.core.system.threads import run_quick
from quorum.sandbox import logins
from quorum.sandbox.policy import SYSTEM_FOLDERS, Login, Policy, real
from quorum.sandbox.programs import Program, describe, find, system_path
from quorum.sandbox.supervisor import Launch

SEAT_VARIABLE = "CODE_QUORUM_SEAT"

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE"),
)
_INHERITED = (*("LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "NODE_USE_SYSTEM_CA"),)
_FOR_NETWORK = (*_PROXIES, *map(str.lower, _PROXIES), *_CERTIFICATES)
# Apple's mktemp ignores TMPDIR unless it is given a template, and its own folder is closed.
_MKTEMP = """\
#!/bin/sh
flags= prefix=tmp
while getopts :dqut: flag; do
  case $flag in
    [dqu]) flags="$flags -$flag" ;;
    t) prefix=$OPTARG ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ $OPTIND -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "$TMPDIR/$prefix.XXXXXXXXXX"
"""


@dataclass(frozen=True)
class Reach:
    """What a program is given of this machine, whichever program it is."""

    snapshot: Path
    project: Path | None = None
    """This is the real project, which stays hidden even where it lies inside something readable."""
    env: tuple[str, ...] = ()
    """It inherits the variables with these names, besides the usual ones."""
    read_paths: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Workspace:
    """The only folder that a seat can write to. It lies in the run's folder."""

    root: Path

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def tools(self) -> Path:
        return self.root / "bin"

    @property
    def start(self) -> Path:
        """This stays empty, so that a CLI that starts here finds no project settings to obey."""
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
    """These are made in the workspace first. A text becomes a file, and a path becomes a link."""
    policy: Policy = field(default_factory=Policy)
    """This is what it needs beyond its install, the snapshot and the workspace."""


@asynccontextmanager
async def prepare_launch(
    reach: Reach, invoke: Callable[[Workspace], Invocation]
) -> AsyncIterator[Launch]:
    """Lend a launch in a new workspace. With another `argv`, it probes the same sandbox."""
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
        folder.mkdir(exist_ok=True)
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
    search_path = [*program.search_path, *(tool.path.parent for tool in tools), *system_path()]
    # A proxy's address may hold a password, so a program without a network is not given it.
    inherited = (*_INHERITED, *(_FOR_NETWORK if wanted.network else ()), *reach.env)
    env = {
        "LANG": "C.UTF-8",
        "PATH": os.pathsep.join(dict.fromkeys(map(str, search_path))),
        **{name: os.environ[name] for name in inherited if name in os.environ},
        "HOME": str(workspace.home),
        "TMPDIR": str(workspace.tmp),
        **invocation.env,
        SEAT_VARIABLE: "1",
    }
    if sys.platform == "darwin" and wanted.runs_commands:
        env |= for_apple_tools(workspace, env["PATH"])
    certificates = [Path(env[name]) for name in _CERTIFICATES if os.path.isabs(env.get(name, ""))]
    installs = [file for each in (program, *tools) for file in each.files]
    policy = replace(
        wanted,
        readable=(
            *(reach.snapshot, *installs, *certificates),
            *(*reach.read_paths, *wanted.readable),
        ),
        writable=(workspace.root, *wanted.writable),
        hidden=(*_private_folders(reach), *wanted.hidden),
    )
    argv = [str(program.path), *invocation.args]
    return Launch(argv, env, invocation.cwd, policy, invocation.stdin.encode(errors="replace"))


def for_apple_tools(workspace: Workspace, search_path: str) -> dict[str, str]:
    """Return variables that keep Apple's tools out of the user's own temp and cache folders."""
    workspace.tools.mkdir(exist_ok=True)
    (workspace.tools / "mktemp").write_text(_MKTEMP)
    (workspace.tools / "mktemp").chmod(0o700)
    return {
        "PATH": f"{workspace.tools}{os.pathsep}{search_path}",
        "xcrun_db": str(workspace.tmp / "xcrun_db"),
        "CLANG_MODULE_CACHE_PATH": str(workspace.tmp / "clang"),
    }


def _keychain(login: Login | None, workspace: Workspace) -> dict[Path, Path]:
    """macOS looks for the login Keychain under HOME."""
    if login and login.keychain and sys.platform == "darwin":
        return {workspace.home / "Library/Keychains": Path.home() / "Library/Keychains"}
    return {}


def _private_folders(reach: Reach) -> list[Path]:
    """List the folders to hide. One may lie inside something readable, like a HOME in /usr."""
    folders = [Path.home(), state_folder(), config_folder(), cache_folder()]
    # The run's folder holds the other seats' workspaces.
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
