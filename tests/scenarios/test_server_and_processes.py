"""The server beside seats that misbehave as processes."""

import json
import signal

import pytest

from rig import clis
from rig.user import SCRIPTS, answer, eventually
from rig.wire import serve

pytestmark = pytest.mark.needs("sandbox")

DETACHING = """
import os, signal, sys, time
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
    signal.signal(number, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.execv("/bin/sh", ["sh", "-c", "sleep 600; :", sys.argv[0] + "-grandchild"])
    os._exit(0)
time.sleep(600)
"""
# Its folder is shared with the test, which creates the file `go` there.
PAUSING = """#!/bin/sh
{first}
sh -c 'until [ -e "$1" ]; do sleep 0.05; done' "$0-paused" "$(dirname "$0")/go" </dev/null
echo '{answer}'
"""


@pytest.mark.parametrize("ending", ["EOF", "SIGINT", "SIGTERM", "SIGKILL"])
def test_a_detached_grandchild_ends_with_the_server(user, project, ending):
    program = clis.command_seat(user, "mine", DETACHING)
    # A signal kills any process alike, but only a new interpreter exits exactly as the real one.
    command = [SCRIPTS / "quorum-mcp"] if ending == "EOF" else []
    with serve(user, *command) as server:
        run_id = server.start(project)
        waiting = {"run_id": run_id, "answer": answer()}
        server.begin("tools/call", name="q_await", arguments=waiting)
        eventually(lambda: clis.running(f"{program}-grandchild"))

        if ending == "EOF":
            server.process.stdin.close()
        else:
            server.process.send_signal(getattr(signal, ending))

        eventually(
            lambda: server.process.poll() is not None and not clis.left_behind(user), seconds=5
        )
    shown = user.json("show", run_id)
    assert (shown["state"], shown["resumable"]) == ("interrupted", True)


def test_pings_are_answered_while_one_seat_never_reads_and_another_waits_for_eof(user, project):
    project.commit({"large.py": "# More than a pipe holds.\n" * 6000})
    programs = [
        clis.command_seat(user, name, PAUSING.format(first=first, answer=json.dumps(answer())))
        for name, first in (("deaf", ":"), ("patient", "cat >/dev/null"))
    ]
    with serve(user) as server:
        run_id = server.start(project)
        eventually(
            lambda: server.ping() and all(clis.running(f"{each}-paused") for each in programs)
        )

        assert server.request("ping") == {}
        assert "still going" in server.call(
            "q_await", run_id=run_id, answer=answer(), wait_seconds=0
        )
        for program in programs:
            program.with_name("go").touch()
        assert "2 of 2 seats answered" in server.report(run_id)
