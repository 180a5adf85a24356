"""The cost caps, the limit on rework, and the check that a task is held to."""

import sys

import pytest

from quorum.pipeline import service
from rig.clis import block_bubblewrap
from rig.queue import strict

pytestmark = pytest.mark.needs("sandbox")

TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"


@pytest.fixture
def priced(queue, user):
    """Each review costs one dollar."""
    user.env["TEST_KEY"] = "a-dummy-key"
    for name in ("first", "second"):
        user.api_seat(name, lambda r: strict(r) | {"cost": 0.5}, api_key_env="TEST_KEY")


def test_a_cap_parks_the_task_and_only_a_higher_one_resumes_it(queue, priced, models):
    queue.file("[ $ROUND = 0 ] && echo BUG > a.txt || echo 1 > a.txt")

    queue.serve("--max-cost", "1")
    queue.serve()

    task = queue.get()
    assert (task["status"], task["awaits"], len(models.requests)) == ("parked", "max-cost", 2)
    assert "It has spent $1.00, and `--max-cost` is $1.00" in task["reason"]
    # The worker reports nothing, so the whole cost is unknown.
    assert (task["usage"]["cost_usd"], task["usage"]["known"]["cost_usd"]) == (None, 1)
    assert "Spent: at least $1.00" in queue.quorum("status").stdout

    queue.serve("--max-cost", "5")

    assert queue.merges() == [1]
    assert queue.task().spent.cost_usd == len(models.requests) / 2


def test_a_task_is_capped_unless_told_otherwise(queue, user, models):
    user.env["TEST_KEY"] = "a-dummy-key"
    user.api_seat("first", lambda r: strict(r) | {"cost": 20}, api_key_env="TEST_KEY")
    queue.file("echo BUG $ROUND > a.txt")

    queue.serve()

    assert (queue.task().awaits, queue.task().spent.cost_usd) == ("max-cost", 40)
    assert "`--max-cost` is $25.00" in queue.task().reason


def test_the_total_cap_parks_one_task_and_leaves_the_rest_open(queue, priced):
    for name in "abc":
        queue.file(f"echo 1 > {name}.txt")
    queue.save(serve={"max_total_cost": 1, "cap": 1})

    queue.serve()
    queue.serve()

    assert [queue.task(n).status for n in (1, 2, 3)] == ["done", "parked", "open"]
    queue.serve("--max-total-cost", "1.5")
    assert [queue.task(n).status for n in (1, 2, 3)] == ["done", "done", "parked"]
    assert queue.json("status", "--json")["usage"]["known"]["cost_usd"] == 2


def test_a_task_keeps_its_check_and_its_limit_until_a_person_lifts_them(queue):
    queue.file("echo 1 > bad.txt")
    check = "[ ! -e bad.txt ] || { printf 'CHECK-\\033[1;31mSAYS-%s' 42; false; }"

    assert "Warning" not in queue.serve("--check", check, "--max-rework", "0")

    task = queue.get()
    assert (task["status"], task["rework_round"]) == ("failed", 0)
    assert "CHECK-SAYS-42" in task["check_output"]
    assert "CHECK-SAYS-42" in queue.quorum("tail", "--agent", "Agent-1").stdout

    queue.serve("--max-rework", "1")
    assert (queue.task().status, queue.task().rework_round) == ("failed", 1)

    service.retry(queue.queue_dir, 1)
    queue.save(serve={"check": check})
    queue.serve("--no-check")
    assert queue.merges() == [1]


def test_a_check_that_held_a_secret_is_asked_for_again_and_never_dropped(queue, user):
    queue.file("echo 1 > one.txt")
    queue.serve("--check", f"NPM={TOKEN} false", "--max-rework", "0")
    service.retry(queue.queue_dir, 1)

    queue.serve()

    assert "with that `--check` again" in queue.task().reason
    assert not any(TOKEN.encode() in file.read_bytes() for file in user.state.glob("quorum.db*"))


def test_a_failure_on_the_base_warns_and_a_flaky_check_spends_no_round(queue, models):
    # The base's run and the task's first run fail. Only a server can count across sandboxes.
    results = [{"status": 500}, {"status": 500}, {"text": "Passed."}]
    models.scripts["ci"] = lambda request: results.pop(0)
    post = f"urlopen('{models.url('ci')}/v1/chat/completions', b'{{}}')"
    queue.file("echo 1 > one.txt")

    check = f'{sys.executable} -c "from urllib.request import *; {post}"'
    said = queue.serve("--check", check, "--check-network")

    assert said.index("Warning: the check already fails on main") < said.index("task#1 working")
    task = queue.task()
    assert (task.status, task.rework_round) == ("done", 0)
    assert ["flaky" in note.text and "500" in note.text for note in task.notes] == [True]


@pytest.mark.parametrize("broken", ["setup", "sandbox"])
def test_no_task_is_touched_if_the_project_cannot_be_run(queue, user, broken):
    queue.file("echo 1 > one.txt")
    if broken == "setup":
        queue.save(environment={"setup": "false"})
    elif sys.platform == "linux":
        block_bubblewrap(user)
    else:
        pytest.skip("Only bubblewrap can be taken away.")

    done = queue.quorum("serve", "--until-idle", *queue.options)

    assert done.returncode != 0
    assert broken in done.stderr.partition('"error"')[2]
    assert queue.events() == ["created"]


@pytest.mark.usefixtures("real_processes")
def test_saved_choices_apply_unless_they_narrow_the_review(queue, models):
    queue.save(only=["docs"], exclude=["*.txt"], focus="SAVED-FOCUS")
    queue.file("echo BUG > a.txt", "TASK-TITLE")

    queue.serve("--max-rework", "0")

    assert "It adds a BUG" in queue.task().reason
    assert "SAVED-FOCUS" in models.sent("first")
    assert "TASK-TITLE" in models.sent("first")
