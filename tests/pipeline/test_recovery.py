"""Races between processes, and SIGKILL of the daemon."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from quorum.pipeline import service
from rig.clis import left_behind
from rig.user import eventually

RIVALS = 20
# The rivals are forked once the modules have loaded, and all start at the closing of one pipe.
RACE = f"""
import gc, os, sys
from pathlib import Path
from quorum.core.errors import QuorumError
from quorum.pipeline import repository, transitions
from quorum.pipeline.queue_dir import QueueDir
from quorum.store import database

queue_dir = QueueDir.of(Path(sys.argv[1]))
task = repository.get(queue_dir.project, 1)
# A connection must not cross a fork.
for engine in database._engines.values():
    engine.dispose()
gc.freeze()
start, gun = os.pipe()
end, running = os.pipe()

def race(what, attempt):
    try:
        attempt()
        os.write(1, f"{{what}} won {{os.getpid()}}\\n".encode())
    except QuorumError as error:
        os.write(1, f"{{what}} lost {{error.cause}}\\n".encode())

for _ in range({RIVALS}):
    if os.fork() == 0:
        os.close(gun)
        os.read(start, 1)
        lock = queue_dir.lock("")
        race("lock", lock.__enter__)
        race("task", lambda: repository.apply(task, transitions.Claimed("base", "branch", "agent")))
        os.close(running)
        os.read(end, 1)
        os._exit(0)
os.close(running)
os.close(gun)
for _ in range({RIVALS}):
    os.wait()
"""
# For each line of stdin this forks the real daemon, which kills itself just before or just after it
# next records a transition of the kind that is named, or of any kind.
MORTAL = """
import json, os, signal, sys
from rig.fork_server import load
from rig.forking import _IMPORTS

load(_IMPORTS["command"])
from quorum.cli import main
from quorum.pipeline import repository

record = repository.apply

def apply(task, event):
    if kind not in ("any", event.kind):
        return record(task, event)
    if when == "after":
        record(task, event)
    os.kill(os.getpid(), signal.SIGKILL)

repository.apply = apply
for line in sys.stdin:
    env, when, kind, *sys.argv[1:] = json.loads(line)
    if os.fork() == 0:
        os.environ.update(env)
        os.dup2(2, 1)
        signal.alarm(60)
        main()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture(scope="module")
def parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command, tests = [sys.executable, "-c", MORTAL], Path(__file__).parents[1]
    with subprocess.Popen(command, cwd=tests, env={"LANG": "C.UTF-8"}, **pipes) as parent:
        yield parent


@pytest.fixture
def kill_around(queue, parent):
    def kill_around(kind, *options):
        serve = ["serve", "--until-idle", "--cwd", str(queue.repo.path), *queue.options, *options]
        for when in ("before", "after"):
            parent.stdin.write(json.dumps([queue.user.env, when, kind, *serve]) + "\n")
            parent.stdin.flush()
            assert parent.stdout.readline() == "-9\n"

    return kill_around


def test_twenty_processes_race_for_a_task_and_for_the_lock_and_each_has_one_winner(queue):
    queue.file("")

    said = subprocess.check_output([sys.executable, "-c", RACE, queue.repo.path], text=True)

    lines = said.splitlines()
    (winner,) = (line.split()[-1] for line in lines if line.startswith("lock won"))
    assert sum(line.startswith("lock lost") and f"pid {winner} " in line for line in lines) == 19
    assert sum(line.startswith("task won") for line in lines) == 1
    assert sum(line.startswith("task lost") for line in lines) == 19
    assert queue.events() == ["created", "claimed"]


@pytest.mark.needs("sandbox")
def test_a_killed_daemon_is_replaced_and_takes_in_the_handoff_that_it_missed(queue, user):
    queue.file("echo 1 >> one.txt; quorum submit; sleep 600")
    with queue.serving() as daemon:
        eventually(lambda: list(queue.queue_dir.folder.glob("tasks/*/turn-1/mailbox/handoff")), 60)
        second = queue.quorum("serve", *queue.options)
        assert second.returncode == 2
        assert f"pid {daemon.pid} " in json.loads(second.stderr)["error"]["cause"]
    eventually(lambda: not left_behind(user))

    queue.serve()

    assert queue.merges() == [1]
    assert (queue.repo.path / "one.txt").read_text() == "1\n"


@pytest.mark.needs("sandbox")
def test_sigkill_in_every_state_loses_nothing_and_repeats_nothing(queue, models, kill_around):
    """Each step is done once and not recorded, and then again and recorded."""
    queue.file("""
        echo turn >> turns.txt
        case $ROUND,$PROMPT in
          1,*"GO""-ON"*"FIX""-IT"*) rm new.txt;;
          1,*) echo 'It is meant.'; sed '$d' turns.txt > fewer; mv fewer turns.txt;;
          *"GO""-ON"*) echo BUG > new.txt;;
          *) echo 'May I?' | quorum submit --blocked --body-stdin;;
        esac
    """)
    queue.save(serve={"approve_merges": True})
    answers = {
        "answer": lambda: service.retry(queue.queue_dir, 1, "GO-ON"),
        "finding": lambda: service.retry(queue.queue_dir, 1, "FIX-IT"),
        "approval": lambda: service.approve(queue.queue_dir, 1),
    }

    while (task := queue.task()).status != "done":
        if task.status == "parked":
            answers.pop(task.awaits)()
        kill_around("any")
    queue.serve()

    assert " ".join(queue.events()) == (
        "created claimed asked retried handed-off rejected objected retried handed-off approved "
        "held person-approved merged"
    )
    assert queue.quorum("tail", "--agent", "task-1").stdout.count("== Task 1") == 4
    assert queue.merges() == [1]
    assert queue.task().merge_commit == queue.repo.git("rev-parse", "main")
    assert (queue.repo.path / "turns.txt").read_text() == "turn\n" * 3
    assert len(models.requests) == 3
    assert queue.repo.git("branch", "--format=%(refname:short)") == "main"
    assert sorted(os.listdir(queue.queue_dir.folder / "tasks")) == [".gitignore", "scratch"]


@pytest.mark.needs("sandbox")
def test_sigkill_at_a_cap_and_at_a_request_for_changes_repeats_no_turn(queue, github, kill_around):
    def lead_objects(sha):
        if not github.pulls[1].reviews:
            github.decide("lead", "CHANGES_REQUESTED", "Once more.")
        return []

    github.check_runs = lead_objects
    queue.file("echo turn >> turns.txt")

    kill_around("parked", "--max-cost", "0")
    kill_around("resumed", "--max-cost", "1")
    kill_around("changes-requested")
    github.decide("lead", "APPROVED")
    queue.serve()

    assert " ".join(kind for kind in queue.events() if kind != "waiting") == (
        "created claimed parked resumed handed-off approved changes-requested handed-off approved "
        "merged"
    )
    assert github.repo.git("show", "main:turns.txt").split() == ["turn", "turn"]
