"""Starts `quorum` and the two servers by forking a process that has already done their imports.

Imports are most of a command's time. A forked process is real, and has its own environment, folder,
streams and exit code. `User.spawn` starts afresh, and so does a team server with `--workers`.
"""

import atexit
import functools
import json
import os
import select
import socket
import subprocess
import sys
import threading
from pathlib import Path

_COUNCIL = (
    *("alembic.command", "alembic.config", "anyio._backends._asyncio", "bs4", "httpcore", "httpx"),
    *("httpx_sse", "pathspec", "sqlalchemy.dialects.sqlite", "truststore", "typer._adapters"),
    "quorum.publish.*",
    *(f"quorum.{name}.*" for name in ("council", "material", "plans", "report", "seats")),
)
_IMPORTS = {
    "command": (*_COUNCIL, "quorum.cli.*", "quorum.doctor.*", "quorum.pipeline.*"),
    "mcp": (*_COUNCIL, "quorum.server.*"),
    "team": (*_COUNCIL, "quorum.cli.*", "quorum.team.*", "psycopg"),
}
_asking = threading.Lock()
_environment = None


def prepare():
    """Turn forking on. The benchmarks share the rig, and leave it off."""
    global _environment
    # Read now, because a test may replace the whole environment before the first fork.
    kept = ("PATH", "COVERAGE_PROCESS_CONFIG")
    _environment = {name: os.environ[name] for name in kept if name in os.environ}
    _environment["LANG"] = "C.UTF-8"


def popen(argv, *, env, **options):
    """Start `quorum` or `quorum-mcp` as `subprocess.Popen` would, but by a fork where possible."""
    # An interpreter reads its locale and its own variables only when it starts.
    special = any(name.startswith(("PYTHON", "LC_")) for name in env)
    can_fork = _environment and not special and env.get("LANG") == _environment["LANG"]
    return (_Forked if can_fork else subprocess.Popen)(list(map(str, argv)), env=env, **options)


class _Forked(subprocess.Popen):
    """The fork server is the parent, so the exit code comes from there."""

    def __init__(self, argv, *, cwd, env, stdin, stdout, stderr=None, **options):
        program = "team" if argv[1:2] == ["team"] else "command"
        self._program = "mcp" if Path(argv[0]).name == "quorum-mcp" else program
        self._asked = {
            "module": "quorum.server" if self._program == "mcp" else "quorum.cli",
            "argv": argv,
            "cwd": str(cwd),
            "env": {name: os.fspath(value) for name, value in env.items()},
            "new_session": options.pop("start_new_session", False),
        }
        assert options.keys() <= {"text"}, f"A forked process cannot be given {options}"
        super().__init__(argv, stdin=stdin, stdout=stdout, stderr=stderr, **options)

    def _execute_child(self, *arguments):
        pipes = arguments[10:16]
        streams = [pipes[0], pipes[3], 2 if pipes[5] == -1 else pipes[5]]
        self._channel, theirs = socket.socketpair()
        with _asking, theirs:
            socket.send_fds(_server(self._program), [b"."], [theirs.fileno(), *streams])
        self._channel.sendall(json.dumps(self._asked).encode() + b"\n")
        self.pid = self._read_number()
        self._close_pipe_fds(*pipes)

    def poll(self):
        return self._exit_code(0)

    def wait(self, timeout=None):
        if self._exit_code(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def _exit_code(self, timeout):
        if self.returncode is None:
            waiting = select.poll()
            waiting.register(self._channel, select.POLLIN)
            if waiting.poll(None if timeout is None else max(timeout, 0) * 1000):
                with self._channel:
                    self.returncode = self._read_number()
        return self.returncode

    def _read_number(self):
        with self._channel.makefile("rb", buffering=0) as lines:
            line = lines.readline()
        assert line, "The fork server has ended. Its error is among the captured output"
        return int(line)


@functools.cache
def _server(program):
    """Return the socket of this program's fork server, which ends when the socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", "rig.fork_server", str(theirs.fileno()), *_IMPORTS[program]],
            cwd=Path(__file__).parents[1],
            env=_environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours
