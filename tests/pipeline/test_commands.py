"""The queue's commands, with no daemon running."""

import json
import os

import pytest
from rich.cells import cell_len

from rig.clis import command_seat
from rig.council import quorum_in_process

TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"
CREATE = ("task-create", "--created-by", "me", "--title", "Fix mean")


@pytest.fixture
def run(queue, user):
    """Run commands in this process, because there are many of them."""

    def run(*args, stdin=""):
        return quorum_in_process(user, *args, "--cwd", queue.repo.path, stdin=stdin)

    return run


@pytest.mark.usefixtures("real_processes")
def test_tasks_are_filed_listed_and_steered_and_their_text_stays_text(queue, user, run):
    before = queue.repo.fingerprint()
    assert json.loads(run("init").stdout)["project"] == str(queue.repo.path)
    assert "No tasks yet" in run("status").stdout

    first = queue.json(*CREATE, "--body-stdin", stdin=f"Use {TOKEN} \x1b[2J, naïvely.\n")
    run(*CREATE[:-1], "[bold]Then\x1b[31m\nthis", "--depends-on", 1, "--body-stdin", stdin="A")
    run(*CREATE, "--body-file", queue.repo.path / "README.md", "--priority", 3)

    assert (first["id"], first["status"], first["rework_round"]) == (1, "open", 0)
    assert first["body"].endswith("\\x1b[2J, naïvely.\n")
    assert not any(TOKEN.encode() in file.read_bytes() for file in user.state.glob("quorum.db*"))
    assert "[bold]Then\\x1b[31m this  after #1" in run("status").stdout
    assert [task["id"] for task in json.loads(run("status", "--json").stdout)["next"]] == [3, 1]
    assert json.loads(run("task-close", "--task-id", 1).stdout)["status"] == "done"
    assert json.loads(run("task-cancel", "--task-id", 3).stdout)["status"] == "cancelled"
    (left,) = json.loads(run("task-list", "--brief", "--status", "open").stdout)
    assert (left["id"], left["blocked_by"], "body" in left) == (2, None, False)
    log = json.loads(run("log", "--refs", "task#1").stdout)
    assert [(line["kind"], line["status"]) for line in log] == [
        ("created", "open"),
        ("closed", "done"),
    ]
    assert queue.repo.fingerprint() == before
    assert user.quorum("task-list", cwd=user.repo("other").path).stdout == "[]\n"
    guide = run("help").stdout.splitlines()
    assert (len(guide) <= 24, max(map(len, guide)) <= 80) == (True, True)


def test_each_agent_reads_a_message_once(run):
    def bodies(*args):
        return [message["body"] for message in json.loads(run("read", "--agent", *args).stdout)]

    run("post", "--agent", "a", "--kind", "info", "--body-stdin", stdin="one")
    assert bodies("b") == ["one"]
    run("post", "--agent", "a", "--body-stdin", stdin="two")

    assert (bodies("b"), bodies("b"), bodies("c")) == (["two"], [], ["one", "two"])
    assert bodies("b", "--after", 0) == ["one", "two"]
    assert json.loads(run("log").stdout) == []


def test_a_refusal_is_json_on_stderr_and_changes_nothing(queue, user, run):
    queue.file("A task.")
    command_seat(user, "pusher", "", env=["GH_TOKEN"])
    (picture := user.home / "picture").write_bytes(b"\x89PNG\x01\x02\xe9")
    filing = (*CREATE, "--body-stdin")
    for code, words, args, *stdin in [
        (1, "no task 9", ("task-get", "--task-id", 9)),
        (1, "is open", ("task-retry", "--task-id", 1)),
        (2, "--task-id", ("task-get", "--task-id", "1" * 30)),
        (2, "--nonsense", ("task-list", "--nonsense")),
        (2, "`parked`", ("task-list", "--status", "parkd")),
        (2, "--body-stdin", CREATE),
        (2, "cannot be read", (*CREATE, "--body-file", "absent")),
        (2, "UTF-8", (*CREATE, "--body-file", picture)),
        (2, "NUL", filing, "a\0b"),
        (2, "1 MB", filing, "a" * 1_000_001),
        (2, "--title is empty", (*filing, "--title", " "), "Text."),
        (2, "JSON list", (*filing, "--labels", '{"a": 1}'), "Text."),
        (2, "no task 2", (*filing, "--depends-on", 2), "Text."),
        (2, "is empty", filing, "\ufeff \r\n"),
        (2, "is empty", (*CREATE, "--body-file", os.devnull)),
        (2, "task#42", ("log", "--refs", "x")),
        (2, "no mailbox", ("submit",)),
        (2, "no worker", ("serve",)),
        (2, "cannot be a worker", ("serve", "--worker", "first")),
        (2, "must not have a GitHub token", ("serve", "--worker", "pusher")),
        (2, "No seat is left", ("serve", "--worker", "hand", "--agent", "hand")),
        (2, "no local branch", ("serve", "--worker", "hand", "--base", "absent")),
        (2, "remotes", ("serve", "--worker", "hand", "--repo", "acme/shop")),
        (2, "not a folder", ("serve", "--worktree-base", queue.repo.path / "README.md")),
        (2, "--max-cost", ("serve", "--max-cost", "-1")),
        (2, "disagree", ("serve", "--check", "true", "--no-check")),
        (1, "does not await approval", ("task-approve", "--task-id", 1)),
        (1, "no work to show", ("task-diff", "--task-id", 1)),
        (2, "Nothing is to be changed", ("task-edit", "--task-id", 1)),
        (2, "is empty", ("task-retry", "--task-id", 1, "--body-stdin")),
        (2, "--agent is missing", ("post", "--body-stdin")),
        (2, "--timeout", ("serve", "--timeout", "nan")),
    ]:
        done = run(*args, stdin="".join(stdin))
        assert (done.returncode, done.stdout) == (code, ""), args
        error = json.loads(done.stderr)["error"]
        assert words in f"{error['cause']} {error['remedy']}", args
    assert [task["status"] for task in json.loads(run("task-list").stdout)] == ["open"]


def test_a_token_in_the_check_is_neither_printed_nor_stored(queue, run):
    said = queue.serve("--check", f"NPM={TOKEN} make test") + run("log").stdout

    assert said.count("check `NPM=") == 2
    assert TOKEN[:20] not in said


def test_a_task_that_waits_for_a_cancelled_one_says_so(queue, run):
    queue.file("First.")
    queue.file("Second.", depends_on=[1])
    assert queue.task(2).reason is None

    run("task-cancel", "--task-id", 1)
    queue.file("Third.", depends_on=[1])

    assert run("status").stdout.count("Task 1 was cancelled, so this cannot start") == 2


def test_editing_points_stranded_tasks_at_a_replacement_and_allows_no_cycle(queue, run):
    for dependencies in ([], [], [1, 2], [3], []):
        queue.file("Work.", depends_on=dependencies)
    run("task-cancel", "--task-id", 2)
    (stranded,) = json.loads(run("status", "--json").stdout)["attention"]
    assert stranded["command"] == "quorum task-edit --task-id 3 --depends-on 1 --depends-on ID"

    def edit(number, *args, stdin=""):
        done = run("task-edit", "--task-id", number, *args, stdin=stdin)
        return json.loads(done.stdout or done.stderr)

    assert "would wait for itself" in edit(3, "--depends-on", 4)["error"]["cause"]
    assert "would wait for itself" in edit(3, "--depends-on", 3)["error"]["cause"]
    assert "no task 9" in edit(3, "--depends-on", 9)["error"]["cause"]
    assert "is cancelled" in edit(2, "--priority", 1)["error"]["cause"]
    task = edit(3, "--depends-on", 5, "--title", "New", "--body-stdin", stdin=TOKEN)
    assert (task["blocked_by"], task["reason"], task["title"]) == (5, None, "New")
    assert TOKEN not in task["body"]
    run("task-close", "--task-id", 5)
    edit(4, "--no-depends-on", "--priority", 2)
    seen = json.loads(run("status", "--json").stdout)
    assert (seen["attention"], [task["id"] for task in seen["next"]]) == ([], [4, 1, 3])


def test_the_status_fits_80_columns_and_says_what_it_leaves_out(queue, user, run):
    user.env["COLUMNS"] = "80"
    for number in range(20):
        queue.file("Work.", "長い題名 " * 30, priority=10**9, depends_on=[1] * (number > 7))
    run("task-cancel", "--task-id", 1)

    lines = run("status").stdout.splitlines()

    assert max(map(cell_len, lines)) <= 80
    assert sum(line.startswith("  and 2 more; ") for line in lines) == 2


def test_a_watched_status_follows_the_queue(queue, user):
    with user.fork("status", "--watch", cwd=queue.repo.path) as watching:
        try:
            assert any("No tasks yet" in line for line in watching.stdout)
            queue.file("Work.", "A newcomer")
            assert any("A newcomer" in line for line in watching.stdout)
        finally:
            watching.kill()
