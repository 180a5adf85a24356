"""Nothing that a seat starts outlives its call, or Code Quorum."""

import json
import os
import signal
import subprocess
from contextlib import AsyncExitStack

import anyio
import pytest

from quorum.core.errors import SeatError
from quorum.sandbox import reaper
from quorum.sandbox.supervisor import MAX_PROCESSES, process_slot
from rig import clis
from rig.seats import become
from rig.user import answer, eventually

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox")]

DETACHING = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
started, running = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.execv("/bin/sh", ["sh", "-c", "sleep 600; :", {mark!r}])
    os._exit(0)
os.close(running)
os.read(started, 1)
time.sleep({seconds})
"""
TIERS = ["bubblewrap", pytest.param("landlock", marks=clis.LANDLOCK)]


def detaching_seat(user, tier, seconds):
    mark = f"{user.bin}/grandchild"
    clis.executable(user.bin / "claude", DETACHING.format(mark=mark, seconds=seconds))
    clis.log_in(user, "claude")
    if tier == "landlock":
        clis.block_bubblewrap(user)
    return mark


@pytest.mark.parametrize(
    ("tier", "ending"),
    [
        ("bubblewrap", signal.SIGKILL),
        ("bubblewrap", signal.SIGTERM),
        pytest.param("landlock", signal.SIGKILL, marks=clis.LANDLOCK),
        pytest.param("landlock", signal.SIGINT, marks=clis.LANDLOCK),
    ],
)
def test_a_detached_grandchild_ends_with_code_quorum(user, project, tier, ending):
    mark = detaching_seat(user, tier, 600)

    with user.fork("q-review", "--agent", "claude", cwd=project.path) as quorum:
        try:
            eventually(lambda: clis.running(mark))
            quorum.send_signal(ending)
            eventually(lambda: not clis.running(str(user.bin)))
        finally:
            quorum.kill()


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("ending", ["exit", "cancellation"])
async def test_a_detached_grandchild_ends_with_its_call(user, monkeypatch, tier, ending):
    mark = detaching_seat(user, tier, 0 if ending == "exit" else 600)

    if ending == "exit":
        with pytest.raises(SeatError) as failure:
            await clis.ask_seat(user, monkeypatch, "claude")
        assert failure.value.code == "cut_off"
    else:
        # A deadline also ends a call by cancelling it, but could pass before the seat starts.
        async with anyio.create_task_group() as calls:
            calls.start_soon(clis.ask_seat, user, monkeypatch, "claude")
            await anyio.to_thread.run_sync(eventually, lambda: clis.running(mark))
            calls.cancel_scope.cancel()

    assert not clis.running(str(user.bin))
    assert not list(user.state.rglob("seat-*"))


async def test_processes_beyond_the_limit_wait_their_turn(user, monkeypatch):
    become(user, monkeypatch)
    inside, release = [], anyio.Event()

    async def hold(number):
        async with process_slot():
            inside.append(number)
            await release.wait()

    async with anyio.create_task_group() as holders:
        for number in range(MAX_PROCESSES + 2):
            holders.start_soon(hold, number)
        await anyio.wait_all_tasks_blocked()
        assert len(inside) == MAX_PROCESSES
        release.set()

    assert len(inside) == MAX_PROCESSES + 2


async def test_the_limit_holds_across_processes_and_a_killed_one_frees_its_slot(
    user, project, monkeypatch
):
    become(user, monkeypatch)
    script = clis.command_seat(user, "slow", "#!/bin/sh\nsleep 600; :")
    clis.command_seat(user, "quick", f"#!/bin/sh\necho '{json.dumps(answer())}'")

    async with AsyncExitStack() as held:
        for _ in range(MAX_PROCESSES - 1):
            await held.enter_async_context(process_slot())
        with user.fork("q-review", "--agent", "slow", cwd=project.path) as quorum:
            try:
                eventually(lambda: clis.running(str(script)))
                with anyio.move_on_after(0.3) as waiting:
                    await held.enter_async_context(process_slot())
                assert waiting.cancelled_caught
                # The seat helper must not wait for the slots that its own clients hold.
                async with process_slot(shared=False):
                    pass
            finally:
                quorum.kill()

        assert "1 of 1" in user.quorum("q-review", "--agent", "quick", cwd=project.path).stdout


def test_on_macos_an_orphan_is_known_by_the_ancestry_that_it_had():
    script = "sleep 600 >/dev/null & echo $!; read line"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["/bin/sh", "-c", script], env={}, **pipes) as parent:
        orphan = int(parent.stdout.readline())
        known = reaper.descendants(parent.pid, reaper.listed_by_ps(), {})
    try:
        assert list(reaper.descendants(parent.pid, reaper.listed_by_ps(), known)) == [orphan]
        reused = {orphan: known[orphan]._replace(started=b"earlier")}
        assert not reaper.descendants(parent.pid, reaper.listed_by_ps(), reused)
    finally:
        os.kill(orphan, signal.SIGKILL)
