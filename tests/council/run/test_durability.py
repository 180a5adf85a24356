import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.host import connect
from rig.user import answer, eventually, finding, voter

THIRDS = finding("The heading is vague", severity="low", path="README.md", line=1, quote="# Stat")


@pytest.fixture
def release(user):
    """Two seats answer at once. The third answers only calls that arrive after `release.set()`."""
    released = threading.Event()
    third = voter(answer(finding(), THIRDS))
    user.council(first=answer(finding()), second=answer(finding()))
    user.api_seat("third", lambda request: third(request) if released.is_set() else {"stall": True})
    return released


def two_have_answered(user):
    def run_id():
        for run in user.json("runs"):
            if [seat["state"] for seat in run["seats"]].count("answered") == 2:
                return run["run_id"]
        return None

    # Waiting for the last seat's request costs nothing, and each look at the store is a command.
    eventually(lambda: "third" in callers(user.models))
    return eventually(run_id)


def callers(models):
    return sorted(request.script for request in models.requests)


@pytest.mark.parametrize(
    ("stop", "state", "code"),
    [
        (signal.SIGKILL, "interrupted", -9),
        (signal.SIGINT, "interrupted", 130),
        ("cancel", "cancelled", 1),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_a_stopped_run_keeps_its_answers_and_resumes_on_the_same_material(
    user, project, models, release, stop, state, code
):
    with user.fork("q-review", cwd=project.path) as process:
        run_id = two_have_answered(user)
        assert "still going" in user.quorum("resume", run_id).stderr
        if stop == "cancel":
            assert "is cancelled" in user.quorum("cancel", run_id[:6]).stdout
        else:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == code
    stopped = user.json("show", run_id)
    assert (stopped["state"], stopped["rows"][0]["raised_by"]) == (state, ["A", "B"])
    project.write({"app.py": "CHANGED-SINCE\n"})
    release.set()

    resumed = user.json("resume", run_id)

    assert (resumed["run_id"], resumed["state"]) == (run_id, "done")
    assert [(row["id"], row["raised_by"]) for row in resumed["rows"]] == [
        ("F1", ["A", "B", "C"]),
        ("F2", ["C"]),
    ]
    assert callers(models) == ["first", "second", "third", "third"]
    assert "CHANGED-SINCE" not in models.sent()
    assert not list((user.state / "runs").iterdir())


@pytest.mark.usefixtures("in_process")
def test_a_stopped_run_is_never_an_approval(user, project, release):
    user.council(first=answer(), second=answer())
    with user.fork("q-review", "--json", cwd=project.path) as process:
        user.quorum("cancel", two_have_answered(user))
        stdout, _ = process.communicate(timeout=120)

    assert (json.loads(stdout)["verdict"], process.returncode) == ("incomplete", 4)


@pytest.mark.anyio
async def test_another_server_resumes_a_run_and_seats_never_see_the_hosts_rows(
    user, project, models, release
):
    own = finding("HOST-WORDS about booleans", line=1, quote="def mean(values):")
    async with connect(user) as host:
        run_id = await host.start(project)
        two_have_answered(user)
        await host.call("q_await", run_id=run_id, answer=answer(own), wait_seconds=0)
    release.set()
    async with connect(user) as host:
        assert "q_start(resume=" in await host.call("q_await", run_id=run_id)
        started = json.loads(await host.call("q_start", resume=run_id))
        report = await host.call("q_await", run_id=run_id)

    assert started["run_id"] == run_id
    assert "3 of 3 seats answered" in report
    assert "HOST-WORDS" in report
    assert callers(models) == ["first", "second", "third", "third"]
    assert "HOST-WORDS" not in models.sent()


@pytest.mark.usefixtures("in_process")
def test_a_seat_that_trails_the_quorum_is_late_and_can_be_resumed(user, project, release):
    result = user.review(project, "--grace", "0.1")
    release.set()
    resumed = user.json("resume", result["run_id"])

    assert (result["state"], result["verdict"]) == ("done", "request-changes")
    assert (result["seats"][2]["name"], result["seats"][2]["state"]) == ("third", "late")
    assert [seat["state"] for seat in resumed["seats"]] == ["answered"] * 3


@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.usefixtures("in_process")
def test_a_failed_seat_is_resumed_only_on_the_same_material(user, project, models, changed):
    user.council(first=answer())
    user.api_seat("second", [{"status": 401}])
    run_id = user.review(project)["run_id"]
    user.council(second=answer())
    project.write({"new.py": "x = 1\n"} if changed else {})

    done = user.quorum("resume", run_id)

    assert done.returncode == (2 if changed else 0)
    assert ("has changed since" in done.stderr) is changed
    assert callers(models) == ["first", "second"] + ["second"] * (not changed)


def test_shells_that_start_together_share_a_new_store(user, project):
    user.council(first=answer(), second=answer())

    with ThreadPoolExecutor(6) as shells:
        results = list(shells.map(lambda _: user.review(project, "--fresh"), range(6)))

    assert {result["verdict"] for result in results} == {"approve"}
    assert {run["run_id"] for run in user.json("runs")} == {each["run_id"] for each in results}


@pytest.mark.usefixtures("in_process")
def test_pruning_bounds_the_history_and_spares_a_live_run(user, project, release):
    old, newer = (user.review(project, "--agent", "first")["run_id"] for _ in range(2))
    (user.state / "runs/left-by-a-crash/snapshot").mkdir(parents=True)
    assert "Removed 1 run and 1 snapshot" in user.quorum("prune", "--keep", "1").stdout
    assert [run["run_id"] for run in user.json("runs")] == [newer]
    assert "There is no run" in user.quorum("show", old).stderr

    with user.fork("q-review", cwd=project.path) as process:
        live = two_have_answered(user)
        user.quorum("prune", "--older-than", "0")
        assert [run["run_id"] for run in user.json("runs")] == [live]
        assert (user.state / "runs" / live / "snapshot/app.py").exists()
        process.kill()
