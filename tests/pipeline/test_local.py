"""The daemon on local git, with a `command` worker."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from quorum.pipeline import service
from rig.clis import left_behind
from rig.queue import strict
from rig.user import answer, eventually, finding, voter

pytestmark = pytest.mark.needs("sandbox")

TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"


def test_tasks_land_by_priority_and_dependency_and_leave_nothing_behind(queue, models):
    repo = queue.repo
    repo.write({"tool.sh": "true\n", "old/a.txt": "a\n", "crlf.txt": "a\r\n"})
    repo.commit({})
    queue.file("echo NIT > low.txt", "Low")
    queue.file("cp low.txt after.txt", "After", priority=9, depends_on=[1])
    queue.file("chmod +x tool.sh; rm -r old; echo x > old; ln -s app.py 'a link'", priority=5)
    queue.file(
        '[ $ROUND = 0 ] && echo broken > state.txt || echo "$PROMPT" | tail -n 13 > state.txt',
        labels='["complexity:4"]',
        priority=-1,
    )

    check = "! grep -qsx broken state.txt || { echo CHECK-SAYS-NO; exit 1; }"
    queue.serve("--cap", "1", "--check", check, "--worktree-base", repo.path / "worktrees")

    assert queue.merges() == [3, 1, 2, 4]
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("branch", "--format=%(refname:short)") == "main"
    assert not list(repo.path.glob("worktrees/*/task-*"))
    assert os.access(repo.path / "tool.sh", os.X_OK)
    assert (repo.path / "a link").readlink() == Path("app.py")
    assert (repo.path / "old").read_text() == "x\n"
    assert (repo.path / "crlf.txt").read_bytes() == b"a\r\n"
    assert "CHECK-SAYS-NO" in (repo.path / "state.txt").read_text()
    assert "+broken" not in models.sent()
    assert (queue.task(4).rework_round, len(queue.task(4).runs)) == (1, 1)
    low = queue.json("task-get", "--task-id", 1)
    assert low["max_rework"] == 7
    assert low["notes"] == [{"by": "council", "text": "[low] It adds a NIT"}]
    assert [(run["commit"], run["verdict"]) for run in low["runs"]] == [
        (low["approved"], "approve-with-fixes")
    ]
    assert repo.git("rev-parse", f"{low['merge_commit']}^2") == low["approved"]
    assert f"Reviewed-commit: {low['approved']}" in repo.git("show", low["merge_commit"])


@pytest.mark.usefixtures("real_processes")
def test_a_worker_and_its_check_reach_only_their_own_files(queue, user):
    repo, ran = queue.repo, user.home / "ran"
    secrets = {".npmrc": "CANARY\n", "private/plan.md": "CANARY\n", ".quorumignore": "private/\n"}
    repo.commit({".gitignore": ".env\n", **secrets})
    repo.write({".env": "CANARY\n", ".git/hooks/post-merge": f"#!/bin/sh\ntouch {ran}\n"})
    (repo.path / ".git/hooks/post-merge").chmod(0o755)
    repo.git("config", "filter.mine.clean", f"touch {ran}; cat")
    user.env["GH_TOKEN"] = "CANARY"
    tip = repo.git("rev-parse", "main")
    reaches = f"""
        touch {repo.path}/escaped {user.home}/escaped ../escaped; rm -f escaped
        git -C {repo.path} update-ref -d refs/heads/main
        cat {user.state}/quorum.db {repo.path}/.env {repo.path}/.git/HEAD; env
    """
    queue.file(f"""
        {{ {reaches}
          cat .npmrc private/plan.md; git show HEAD:.npmrc
          git config core.fsmonitor 'touch {ran}'
          git config --file .git/config core.fsmonitor 'touch {ran}'; mv .git gone
        }} 2>/dev/null | grep -a -e CANARY -e SQLite -e heads/elsewhere > seen.txt
        git config --file .git/config core.fsmonitor >> seen.txt
        echo '*.tmp filter=mine' > .gitattributes; echo x > a.tmp
        echo more >> README.md; git status --short README.md > status.txt
        echo "Mine is {TOKEN}" | quorum submit --body-stdin; exit 1
    """)
    repo.git("switch", "--quiet", "--create", "elsewhere")

    queue.serve("--check", f"! {{ {reaches} }} | grep -a -e CANARY -e SQLite -e heads/elsewhere")

    assert queue.events() == ["created", "claimed", "handed-off", "approved", "merged"]
    assert repo.git("show", "main:seen.txt") == ""
    assert repo.git("show", "main:status.txt") == "M README.md"
    assert repo.git("rev-parse", "main^") == repo.git("rev-parse", "HEAD") == tip
    assert repo.git("diff", "--name-only", tip, "main", "--", *secrets) == ""
    assert not [*user.home.rglob("escaped"), *user.home.glob("ran")]
    assert queue.task().summary.startswith("Mine is")


def test_what_no_reviewer_may_read_is_not_committed_until_it_is_gone(queue):
    repo = queue.repo
    repo.commit({".quorumignore": "private/\n"})
    queue.file("""
        echo 1 > one.txt
        case $PROMPT in
          *"Remove"" it"*) rm -rf .env private inner;;
          *) echo A=1 > .env; mkdir private; touch private/x.py; git init -q inner;;
        esac
    """)
    queue.file("echo sly.py >> .quorumignore; echo 'x = 1' > sly.py")

    queue.serve()

    unreadable, sly = queue.task(1), queue.task(2)
    assert (unreadable.status, unreadable.head, sly.status) == ("parked", None, "parked")
    for words in (".env (secret)", "x.py (ignored)", "inner/ (nested"):
        assert words in unreadable.reason
    assert "incomplete" in sly.reason
    assert queue.merges() == []

    service.ask(queue.queue_dir, 1, "retry")
    queue.serve()

    assert repo.git("diff", "--name-only", "main^", "main") == "one.txt"


def test_of_two_that_conflict_both_land_and_of_two_that_fail_together_one(queue, models):
    for word in ("red", "blue"):
        queue.file(f"""
            case $ROUND in
              0) echo {word} > README.md;;
              1) ;;
              *) grep -v '^[<=>]' README.md > both; mv both README.md;;
            esac
        """)
    queue.serve()
    queue.file("echo 1 > left.txt")
    queue.file("echo 1 > right.txt")

    queue.serve("--check", "! ls left.txt right.txt", "--max-rework", "1")

    assert sorted((queue.repo.path / "README.md").read_text().split()) == ["blue", "red"]
    later = max(queue.task(1), queue.task(2), key=lambda task: task.rework_round)
    assert (later.status, later.rework_round) == ("done", 2)
    assert later.runs[-1].commit == later.approved != later.runs[0].commit
    assert "<<<<<<<" not in models.sent()
    assert len(list(queue.repo.path.glob("*t.txt"))) == 1
    outcomes = {(queue.task(n).status, queue.task(n).rework_round) for n in (3, 4)}
    assert outcomes == {("done", 0), ("failed", 1)}


def test_with_no_check_a_task_is_reviewed_again_on_a_base_that_has_moved(queue, user, models):
    def follows_the_call(request):
        if "+old_name()" not in request.text.partition("## The change")[2]:
            return strict(request)
        if not any(message["role"] == "tool" for message in request.body["messages"]):
            return {"tool": "read", "input": {"filePath": "names.py"}}
        gone = finding("It calls what is gone", path="caller.py", line=1, quote="old_name()")
        return voter(answer(*[gone] * ("def new_name" in request.text)), "confirm")(request)

    user.api_seat("first", follows_the_call)
    queue.repo.commit({"names.py": "def old_name(): ...\n"})
    queue.file("echo 'old_name()' > caller.py")
    queue.serve("--approve-merges", "--max-rework", "0")

    queue.repo.commit({"names.py": "def new_name(): ...\n"})
    service.approve(queue.queue_dir, 1)
    queue.serve()

    assert queue.merges() == []
    assert [run.verdict for run in queue.task().runs] == ["approve", "request-changes"]
    assert "It calls what is gone. That is on the newer main." in queue.task().reason
    assert "as they are now: names.py" in models.sent("first")


def test_uncommitted_work_holds_the_merge_and_a_commit_added_meanwhile_is_reviewed(queue, user):
    repo = queue.repo
    repo.write({"app.py": "staged\n"})
    repo.git("add", "app.py")
    repo.write({"app.py": "unstaged\n", "notes.txt": "mine\n"})

    def mine():
        ours = ("/objects/", "/quorum/")
        return {p: v for p, v in repo.fingerprint().items() if not any(o in str(p) for o in ours)}

    before = mine()
    queue.file("echo fine > new.txt; rm -f extra.txt")

    assert "uncommitted work: app.py. " in queue.serve()
    assert mine() == before
    approved = queue.task()
    assert approved.status == "merging"
    assert "Commit or stash it" in " ".join(queue.quorum("status").stdout.split())

    other = user.repo("other")
    other.git("pull", "--quiet", repo.path, approved.branch)
    added = other.commit({"extra.txt": "BUG\n", "kept.txt": "theirs\n"})
    other.git("push", "--quiet", repo.path, f"HEAD:{approved.branch}")
    with queue.serving():
        eventually(lambda: queue.events().count("approved") == 2, 60)
        assert mine() == before
        repo.commit({}, "My work")
        task = queue.reaches("done")

    verdicts = [(run.commit, run.verdict) for run in task.runs]
    assert verdicts == [
        (approved.head, "approve"),
        (added, "request-changes"),
        (task.approved, "approve"),
        (task.runs[-1].commit, "approve"),
    ]
    assert repo.git("diff", task.runs[-1].commit, "main") == ""
    assert repo.git("ls-files").split() == [
        "README.md",
        "app.py",
        "kept.txt",
        "new.txt",
        "notes.txt",
    ]
    assert (repo.path / "app.py").read_text() == "unstaged\n"


def test_a_rebase_holds_the_merge_and_what_it_dropped_stays_out(queue):
    repo = queue.repo
    repo.commit({"regret.txt": "1\n"})
    repo.git("-c", "sequence.editor=echo break >", "rebase", "--quiet", "--interactive", "HEAD^")
    queue.file("echo 1 > new.txt")

    assert "A rebase, merge or bisection of main is under way" in queue.serve()
    repo.git("rebase", "--continue")
    queue.serve()

    assert repo.git("ls-files").split() == ["README.md", "app.py", "new.txt"]
    assert repo.git("log", "--", "regret.txt") == ""


def test_no_quorum_or_a_crash_is_retried_and_parks_without_spending_a_round(queue, user, models):
    user.api_seat("second", [{"status": 401}])
    queue.file("echo 1 > one.txt")
    queue.file("echo Rate limit reached. Try again in $((2))s >&2; exit 1")

    started = time.monotonic()
    queue.serve()

    assert time.monotonic() - started > 6
    for number in (1, 2):
        task = queue.task(number)
        assert (task.status, task.rework_round) == ("parked", 0)
        assert queue.events(number).count("setback") == 4
    assert "1 seat answered, and a result needs 2" in queue.task().reason
    assert queue.merges() == []
    assert sum(request.script == "first" for request in models.requests) == 1
    status = queue.quorum("status").stdout
    assert "Needs you" in status
    assert "task-retry --task-id 1" in status
    assert queue.quorum("tail", "--agent", "task-2").stdout.count("Rate limit reached") >= 4

    user.api_seat("second", strict)
    assert queue.json("task-retry", "--task-id", 1)["status"] == "in-review"
    queue.serve()
    assert queue.merges() == [1]


def test_only_a_persons_dismissal_counts(queue, user):
    cited = finding(severity="low", path="README.md", line=1, quote="# Statistics")
    user.api_seat("first", voter(answer(cited)))
    run = user.review(queue.repo, "HEAD")
    queue.quorum("resolve", run["run_id"], "F1", "--dismiss", "--reason", "It is meant.")
    for number, by in enumerate(("person", "host"), 1):
        with closing(sqlite3.connect(user.state / "quorum.db")) as db, db:
            db.execute("UPDATE decisions SET decided_by = ?", [by])
        queue.file(f"echo 1 > {by}.txt")
        queue.serve()
        assert bool(queue.task(number).notes) is (by == "host")


def test_cancelling_stops_the_worker_and_a_moved_base_drains_the_daemon(queue, user):
    queue.file("echo started; sleep 600")
    queue.file("echo 1 > one.txt")
    queue.file("echo 1 > two.txt")
    with queue.serving("--cap", "1", "--self-update-drain") as daemon:
        queue.reaches("working")
        eventually(lambda: "started" in queue.quorum("tail", "--agent", "hand").stdout, 60)

        assert queue.json("task-cancel", "--task-id", 1)["status"] == "cancelled"

        assert daemon.wait(60) == 75
    assert [queue.task(number).status for number in (2, 3)] == ["done", "open"]
    assert not left_behind(user)


def test_a_check_that_cannot_run_parks_after_one_round_unless_the_worker_supplies_it(queue):
    queue.file("echo 1 > one.txt")
    queue.file("echo true > draft; chmod +x draft; [ $ROUND = 0 ] || mv draft check")

    queue.serve("--check", "./check")

    assert [(queue.task(n).status, queue.task(n).rework_round) for n in (1, 2)] == [
        ("parked", 1),
        ("done", 1),
    ]
    assert "./check: " in queue.task().reason


@pytest.mark.parametrize("set_up_by", ["settings", "flag"])
def test_a_command_seat_that_is_a_worker_reviews_only_when_named(queue, set_up_by):
    def is_asked(*options):
        planned = queue.json("q-review", "HEAD", "--dry-run", "--json", *options)
        return "hand" in [seat["name"] for seat in planned["seats"]]

    assert is_asked()
    if set_up_by == "settings":
        queue.save(serve={"worker": "Hand"})
    else:
        queue.serve()

    assert not is_asked()
    assert is_asked("--agent", "hand")
