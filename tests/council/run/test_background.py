import json
import os
import pty
import signal
import subprocess
import threading

import pytest

from rig import clis
from rig.host import connect
from rig.user import answer, eventually, finding, voter

WAITING = """#!/bin/sh
sh -c 'until [ -e "$1" ]; do sleep 0.05; done' "$0-waiting" "$(dirname "$0")/go" </dev/null
echo '{answer}'
"""


@pytest.fixture
def release(user):
    """One seat, which answers once this is set."""
    released = threading.Event()

    def seat(request):
        released.wait(120)
        return voter(answer(finding()))(request)

    user.api_seat("first", seat)
    yield released
    released.set()


@pytest.mark.usefixtures("in_process")
def test_it_returns_at_once_and_wait_reports_as_the_review_would(user, project, release):
    project.commit({"anyio.py": "raise SystemExit('the project was imported')\n"})
    with user.spawn("q-review", "--background", cwd=project.path) as shell:
        run_id = shell.communicate(timeout=120)[0].strip()
    assert (shell.returncode, user.json("show", run_id)["state"]) == (0, "running")

    with user.fork("wait", "last", cwd=project.path) as waiting:
        assert "Waiting" in waiting.stderr.readline()
        release.set()
        assert waiting.communicate(timeout=120)[0].startswith("request-changes")

    assert waiting.returncode == 1
    assert user.quorum("wait", run_id, "--fail-on", "never").returncode == 0


def test_cancel_and_the_deadline_still_end_it(user, project, models):
    user.api_seat("first", [{"stall": True}])
    started = user.review(project, "--background")
    eventually(lambda: models.requests)

    assert started["state"] == "running"
    assert "is cancelled" in user.quorum("cancel", started["run_id"]).stdout

    late = user.json("wait", user.review(project, "--background", "--timeout", "0.2")["run_id"])
    assert (late["verdict"], late["seats"][0]["error"]["code"]) == ("incomplete", "timeout")


@pytest.mark.usefixtures("in_process")
def test_flags_for_the_report_are_refused_before_a_run_starts(user, project, release):
    done = user.quorum("q-review", "--background", "--output", "r.html", cwd=project.path)

    assert (done.returncode, user.json("runs")) == (2, [])
    assert "quorum wait" in done.stderr


@pytest.mark.needs("sandbox")
def test_sigkill_leaves_no_seat_process_and_the_run_resumes(user, project):
    program = clis.command_seat(user, "mine", WAITING.format(answer=json.dumps(answer())))
    run_id = user.review(project, "--background")["run_id"]
    eventually(lambda: clis.running(f"{program}-waiting"))

    listing = subprocess.check_output(["/bin/ps", "-Aww", "-o", "pid=,args="], errors="replace")
    (holder,) = [line for line in listing.splitlines() if f"run.background {run_id}" in line]
    os.kill(int(holder.split()[0]), signal.SIGKILL)
    eventually(lambda: not clis.left_behind(user))

    stopped = user.quorum("wait", run_id)
    assert (stopped.returncode, f"quorum resume {run_id}" in stopped.stdout) == (4, True)
    program.with_name("go").touch()
    user.json("resume", run_id, "--background")
    assert user.json("wait", run_id)["verdict"] == "approve"


@pytest.mark.anyio
async def test_a_hosts_run_outlives_it_behind_the_same_gate(user, project, release):
    user.env |= {"CLAUDE_CODE_SESSION_ID": "one", "CLAUDE_PROJECT_DIR": str(project.path)}
    async with connect(user, "--host", "claude") as host:
        run_id = await host.start(project, background=True)
    assert not list(user.state.glob("pending/*"))
    assert user.json("show", run_id)["state"] == "running"
    release.set()

    withheld = user.quorum("wait", run_id, "--allow-incomplete", "--fail-on", "never")
    assert (withheld.returncode, "divides" in withheld.stdout) == (4, False)
    for command in (["show", run_id, "--row", "F1"], ["q-assess", "Why?", "--about", "last:F1"]):
        assert "withheld" in user.quorum(*command, cwd=project.path).stderr
    async with connect(user) as host:
        assert "withheld" in await host.refusal("q_await", run_id=run_id)
        assert "mean divides by zero" in await host.report("last")
    assert user.json("show", run_id)["host_blind"] is True


@pytest.mark.anyio
async def test_only_a_person_at_a_terminal_reveals_an_abandoned_run(user, project, release):
    def reveal():
        ours, theirs = pty.openpty()
        with user.fork("reveal", run_id, "--json", stdin=theirs) as person:
            printed = person.communicate(timeout=120)
        os.close(ours)
        os.close(theirs)
        return printed

    async with connect(user) as host:
        run_id = await host.start(project)
        assert "known project" in await host.refusal("q_await", run_id="last")
        assert "still going" in reveal()[1]
        release.set()
        assert user.json("wait", run_id)["gate"] == "closed"
    assert "not a terminal" in user.quorum("reveal", run_id).stderr

    result = json.loads(reveal()[0])

    assert (result["gate"], result["verdict"]) == ("open", "request-changes")
    assert result["host_blind"] is False
