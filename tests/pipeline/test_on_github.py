"""The daemon with `--repo`, on a GitHub on loopback."""

import json
from collections import Counter

import pytest

from rig.github import REPOSITORY

pytestmark = pytest.mark.needs("sandbox")


def check_run(conclusion):
    status = "completed" if conclusion else "in_progress"
    return {
        "name": "ci",
        "status": status,
        "conclusion": conclusion,
        "output": {"title": "CI-SAYS"},
    }


def files_of(github, commit="main"):
    return github.repo.git("ls-tree", "--name-only", commit).split()


def merge_calls(github):
    return [json.loads(request.body) for request in github.requests if request.method == "PUT"]


@pytest.mark.usefixtures("real_processes")
def test_red_checks_slow_checks_a_blocking_review_and_a_moved_head(queue, user, github, models):
    polls, other, added = Counter(), user.repo("other"), []

    def late_and_slow(sha):
        polls[sha] += 1
        ended = "failure" if "red.txt" in files_of(github, sha) else "success"
        return {1: [], 2: [check_run(None)]}.get(polls[sha], [check_run(ended)])

    def somebody_pushes(pull):
        if not added:
            other.git("pull", "--quiet", github.repo.path, pull.branch)
            added.append(other.commit({"theirs.txt": "fine\n"}))
            other.git("push", "--quiet", github.repo.path, f"HEAD:{pull.branch}")

    github.check_runs, github.before_merge = late_and_slow, somebody_pushes
    queue.file("""
        case $ROUND in
          0) echo RED > red.txt;;
          1) echo "$PROMPT" | grep -qx 'CI''-SAYS' && rm red.txt; echo BUG > new.txt;;
          2) echo mended > new.txt;;
        esac # for @somebody
    """)
    queue.repo.write({"app.py": "uncommitted\n"})
    before = queue.repo.git("for-each-ref"), queue.repo.git("status", "--porcelain")

    queue.serve()

    task, (pull,) = queue.task(), github.pulls.values()
    assert (task.status, task.rework_round, task.pr) == ("done", 2, 1)
    assert "setback" not in queue.events()
    assert files_of(github) == ["README.md", "app.py", "new.txt", "theirs.txt"]
    assert "+RED" not in models.sent()
    assert [run.verdict for run in task.runs] == ["request-changes", "approve", "approve"]
    assert [review["commit_id"] for review in pull.reviews] == [run.commit for run in task.runs]
    assert [call["sha"] for call in merge_calls(github)] == [task.runs[1].commit, added[0]]
    assert task.approved == added[0]
    assert "`@somebody`" in pull.body
    assert github.repo.git("branch", "--format=%(refname:short)") == "main"
    assert (queue.repo.git("for-each-ref"), queue.repo.git("status", "--porcelain")) == before


@pytest.mark.parametrize("checked_by", ["--check", "GitHub"])
def test_a_change_that_fails_with_what_landed_meanwhile_is_reworked(queue, github, checked_by):
    def status(sha):
        if "right.txt" not in files_of(github):
            queue.repo.commit({"right.txt": "1\n"})
            queue.repo.git("push", "--quiet", github.repo.path, "main")
        both = {"left.txt", "right.txt"} <= set(files_of(github, sha))
        state = "failure" if both else "success"
        return [{"context": "ci", "state": state}] if checked_by == "GitHub" else []

    github.statuses = status
    queue.file("[ $ROUND = 0 ] && echo 1 > left.txt || mv left.txt aside.txt")
    if checked_by == "--check":
        queue.options += ["--check", "! ls left.txt right.txt"]

    queue.serve()

    assert (queue.task().rework_round, queue.merges(github.repo)) == (1, [1])
    assert files_of(github) == ["README.md", "app.py", "aside.txt", "right.txt"]


def test_a_review_only_task_posts_and_fails_or_merges_even_past_a_lost_reply(queue, user, github):
    fork = user.repo("fork")
    fork.git("pull", "--quiet", github.repo.path, "main")
    changes = {"bad": {"a.txt": "BUG\n"}, "good": {"b.txt": "1\n"}, "sly": {".env": "", "c": "1\n"}}
    for name, files in changes.items():
        fork.git("switch", "--quiet", "--create", name, "main")
        fork.commit(files)
        queue.file("", review_pr=github.open(fork, name).number)
    github.merge_methods, answer = ["squash"], github.answer

    def loses_the_reply(request):
        reply = answer(request)
        return (502, {}, {}) if request.method == "PUT" and reply[0] == 200 else reply

    github.answer = loses_the_reply
    queue.options = ["--repo", REPOSITORY, "--poll", "0.1", "--agent", "first"]

    queue.serve()

    bad, good, sly = map(queue.task, (1, 2, 3))
    assert (bad.status, good.status, sly.status) == ("failed", "done", "parked")
    assert bad.reason == "The council requests changes: It adds a BUG."
    assert "It adds a BUG" in github.pulls[1].reviews[0]["body"]
    assert good.merge_commit == github.repo.git("rev-parse", "main")
    assert [call["merge_method"] for call in merge_calls(github)] == ["merge", "squash"]
    assert files_of(github) == ["README.md", "app.py", "b.txt"]
    assert ".env" in sly.reason


def test_a_fork_waits_for_its_workflows_and_is_reviewed_on_the_newer_base(queue, user, github):
    fork = user.repo("fork")
    fork.git("pull", "--quiet", github.repo.path, "main")
    fork.commit({"theirs.txt": "1\n"})
    queue.file("", review_pr=(pull := github.open(fork, "main")).number)
    workflow = {"name": "CI", "status": "completed", "conclusion": "action_required"}
    github.workflow_runs = lambda sha: [workflow]

    queue.serve()

    task = queue.get()
    assert (task["status"], task["awaits"], task["runs"]) == ("in-review", "workflows", [])

    workflow["conclusion"], github.check_runs = "success", lambda sha: [check_run("success")]
    queue.repo.commit({"ours.txt": "1\n"})
    queue.repo.git("push", "--quiet", github.repo.path, "main")
    github.interrupt("POST", "/reviews", 422, "was submitted too quickly")
    queue.serve()

    task = queue.task()
    assert (task.status, task.awaits, len(pull.reviews)) == ("done", None, 1)
    assert "setback" not in queue.events()
    merged = github.repo.git("rev-parse", "main^{tree}")
    assert queue.repo.git("rev-parse", f"{task.runs[-1].commit}^{{tree}}") == merged


def test_a_merge_queue_parks_the_task_until_the_pull_request_has_gone_through(queue, github):
    said = "Repository rule violations found\n\nChanges must be made through the merge queue\n\n"
    github.interrupt("PUT", "/merge", 405, said)
    queue.file("echo 1 > one.txt")

    queue.serve()

    assert queue.events()[-2:] == ["approved", "parked"]
    assert "merge queue. Add it with `gh pr merge 1`" in queue.task().reason

    github.pulls[1].state, github.pulls[1].merged = "closed", True
    queue.json("task-retry", "--task-id", 1)
    queue.serve()

    assert (queue.events()[-1], len(merge_calls(github))) == ("merged", 1)


def test_a_changed_workflow_is_pushed_only_once_the_council_has_approved_it(queue, github, models):
    pushed = set()
    github.check_runs = lambda sha: pushed.add(sha) or []
    queue.file("""
        mkdir -p .github/workflows; [ $ROUND = 0 ] && word=BUG
        echo "name: CI $word" > .github/workflows/ci.yml
    """)

    queue.serve()

    task = queue.task()
    assert (task.status, task.rework_round, pushed) == ("done", 1, {task.approved})
    # The seat is asked for two reviews and one ballot, though the approval is read twice.
    assert len(models.requests) == 3
