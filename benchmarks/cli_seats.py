"""Times the four real CLIs in a council, and the same four started at once with no sandbox."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import partial

import anyio
import pytest
from measuring import Figure, Skipped, machine, project, review, side_by_side, timed

from quorum.core.replies.answers import Answer
from quorum.sandbox.workspace import prepare_launch
from quorum.seats.registry import adapter_for
from rig import clis, network
from rig.user import answer, finding
from rig.wire import serve


def measure():
    if missing := [name for name in (*clis.CLIS, "bwrap") if not shutil.which(name)]:
        yield Skipped(f"Not on PATH: {', '.join(missing)}")
        return
    if not network.is_offline():
        yield Skipped("The CLIs run only with the network cut off")
        return
    with machine() as user:
        repo = project(user)
        for cli in clis.CLIS:
            clis.cli_seat(user, cli, [{"answer": answer(finding()), "delay": 2}])
        with serve(user) as server:
            council, bare = side_by_side(
                lambda: timed(review, server, repo, clis.CLIS),
                lambda: anyio.run(started_bare, user),
                samples=5,
            )
    yield Figure("`q_start` to report, against the four CLIs started bare", council, bare, 1.10)


async def started_bare(user):
    """Use the adapters' own arguments and settings, and prepare them before the clock starts."""
    async with AsyncExitStack() as workspaces:
        launches = []
        with pytest.MonkeyPatch.context() as environment:
            for cli in clis.CLIS:
                request = clis.seat_request(user, environment, cli)
                invoke = partial(adapter_for(request.seat).invocation, request, Answer.wire_schema)
                launches.append(
                    await workspaces.enter_async_context(prepare_launch(request.reach, invoke))
                )
        with ThreadPoolExecutor(len(launches)) as side:
            return timed(lambda: list(side.map(run, launches)))


def run(launch):
    done = subprocess.run(
        launch.argv, input=launch.stdin, env=launch.env, cwd=launch.cwd, capture_output=True
    )
    assert finding()["title"] in os.fsdecode(done.stdout), done.stderr
