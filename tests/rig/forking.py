"""Runs `quorum` in a new process that is forked from one which has already done the imports.

Imports are two thirds of a command's time, and more under coverage. The process is real, and has
its own environment, folder, streams and exit code. `User.spawn` and the MCP server start afresh.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import quorum

_LIBRARIES = (
    *("alembic.command", "alembic.config", "anyio._backends._asyncio", "bs4", "httpcore", "httpx"),
    *("pathspec", "sqlalchemy.dialects.sqlite"),
)
_context = multiprocessing.get_context("forkserver")
_prepared = False


def prepare():
    global _prepared
    root = Path(quorum.__file__).parent
    folders = [
        root / name for name in ("cli", "council", "material", "pipeline", "report", "seats")
    ]
    ours = [
        ".".join(file.relative_to(root.parent).with_suffix("").parts)
        for folder in folders
        for file in sorted(folder.rglob("[a-z]*.py"))
    ]
    _context.set_forkserver_preload([*_LIBRARIES, *ours])
    _prepared = True


def can_run(env):
    """An interpreter reads its locale and its own variables only when it starts."""
    special = any(name.startswith(("PYTHON", "LC_")) for name in env)
    return _prepared and not special and env.get("LANG") == "C.UTF-8"


def run(argv, cwd, env, stdin, timeout):
    with tempfile.TemporaryDirectory(prefix="quorum-streams-") as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(streams, (stdin, "", ""), strict=True):
            stream.write_text(text)
        process = _context.Process(target=_become_quorum, args=(argv, cwd, env, streams))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"{argv} did not end within {timeout} s"
        finally:
            process.kill()
        printed = [stream.read_text() for stream in streams[1:]]
    return subprocess.CompletedProcess(argv[1:], process.exitcode, *printed)


def _become_quorum(argv, cwd, env, streams):
    from quorum.cli import main

    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin, sys.stdout, sys.stderr = (
        open(number, mode, encoding="utf-8", closefd=False)  # noqa: SIM115 - they last to the end
        for number, mode in enumerate("rww")
    )
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv, tempfile.tempdir = argv, None
    try:
        main()
    finally:
        # A forked child would skip these, and with them the closing of the store.
        atexit._run_exitfuncs()
