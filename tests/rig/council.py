"""Whole runs in this process, which take under half of the time of a forked command."""

import asyncio
import functools
import io
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock

import anyio
import typer

from quorum.cli.app import app
from quorum.core.errors import QuorumError, explain
from quorum.core.settings import load_settings
from quorum.council import service
from quorum.council.options import check_options
from quorum.plans.local.guidance import guidance
from rig.user import SCRIPTS, User, answer, finding, is_ballot


def long_run(steps):
    """Return a seeded property test's steps. `QUORUM_TESTS_LONGER=10` takes ten times as many."""
    return steps * int(os.environ.get("QUORUM_TESTS_LONGER", 1))


def review(repo, **options):
    """The process must have become the user first (see `seats.become`)."""
    checked = check_options(workflow="review", cwd=repo.path, **options)
    with service.start(checked, load_settings(), guidance) as opened:
        anyio.run(service.run, opened)
    return service.view(opened.run.id)


def faults(count):
    """An answer that gives the rows F1, F2 and so on, so that one review can try many cases."""
    return answer(*(finding(f"Fault {number}") for number in range(1, count + 1)))


def row_voter(said, votes):
    """A script that gives `said` in round 1, and later the first of `votes` on F1, and so on.

    A vote is its word, or the fields in which it differs from a sound refutation.
    """
    ballot = [
        {"row": f"F{number}", "vote": "refute", "reason": "I looked at the cited code."}
        | (vote if isinstance(vote, dict) else {"vote": vote})
        for number, vote in enumerate(votes, 1)
    ]
    return lambda request: {"answer": {"votes": ballot} if is_ballot(request) else said}


def quorum_in_process(user, *args, cwd=None, stdin=""):
    """Do as `User.quorum` does, with the real command line but no new process."""
    if asyncio._get_running_loop():
        # A command runs an event loop of its own.
        return User.quorum(user, *args, cwd=cwd, stdin=stdin)
    args, stdout, stderr = list(map(str, args)), _stream(), _stream()
    with (
        mock.patch.dict(os.environ, user.env, clear=True),
        mock.patch.multiple(sys, stdin=_stream(stdin), argv=[str(SCRIPTS / "quorum"), *args]),
        chdir(cwd or user.home),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            _command_line().main(args, prog_name="quorum")
        except SystemExit as end:
            code = end.code or 0
        except (QuorumError, ExceptionGroup) as raised:
            error = explain(raised)
            stderr.write(f"quorum: {error}\n")
            code = error.exit_code
    printed = (stream.buffer.getvalue().decode() for stream in (stdout, stderr))
    return subprocess.CompletedProcess(args, code, *printed)


@functools.cache
def _command_line():
    return typer.main.get_command(app)


def _stream(text=""):
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", write_through=True)
