"""People approve, answer and correct tasks, with a `command` worker."""

import json
import os

import pytest

from quorum.pipeline import service

pytestmark = pytest.mark.needs("sandbox")


def test_approval_sticks_binds_to_the_commit_and_is_never_given_by_a_retry(queue, user):
    queue.file("echo 1 > one.txt")
    queue.serve("--approve-merges")
    first = queue.task()
    assert "awaits approval" in first.reason

    service.retry(queue.queue_dir, 1)
    queue.serve()
    assert (queue.task().awaits, queue.merges()) == ("approval", [])

    # A task that was retried can be approved before any daemon has parked it again.
    service.retry(queue.queue_dir, 1)
    wrong = queue.quorum("task-approve", "--task-id", 1, "--commit", queue.start)
    assert (wrong.returncode, queue.task().released) == (1, None)
    queue.json("task-approve", "--task-id", 1, "--commit", first.head[:8])
    other = user.repo("other")
    other.git("pull", "--quiet", queue.repo.path, first.branch)
    added = other.commit({"late.txt": "1\n"})
    other.git("push", "--quiet", queue.repo.path, f"HEAD:{first.branch}")
    queue.serve()

    assert (queue.task().awaits, queue.task().approved, queue.merges()) == ("approval", added, [])
    assert service.edit(queue.queue_dir, 1, body="Something else.").approved is None
    assert queue.quorum("task-approve", "--task-id", 1).returncode == 1


def test_a_question_parks_at_once_and_whole_however_it_is_asked(queue, models):
    long = "seq 3000 | quorum submit --blocked --body-stdin"
    queue.file(f"echo stub > a.txt; {long}; echo Done. | quorum submit --body-stdin; exit 1")
    queue.file("echo stub > b.txt; echo 'BLOCKED, do not merge'")
    queue.file("echo 'Which of the two?'")
    queue.file("quorum submit --blocked || quorum task-list || echo 'Both were refused.'")
    queue.file("echo stub > c.txt; echo 'I wrote a stub.'; echo '**BLOCKED:** which key?'")

    queue.serve()

    for number in (1, 2, 3, 4, 5):
        assert queue.events(number) == ["created", "claimed", "asked"]
    assert queue.task().reason.split()[3:] == [str(n) for n in range(1, 3001)]
    assert queue.task(4).reason == "The worker asks: Both were refused."
    assert not models.requests
    status = queue.quorum("status").stdout
    assert "$ quorum task-retry --task-id 3 --body-stdin" in status
    assert "`quorum task-get --task-id 1` has the rest" in " ".join(status.split())


def test_an_objection_parks_the_task_and_a_person_can_overrule_the_worker(queue):
    queue.file("""
        case $PROMPT in
          *"adds a ""BUG"*"JUST""-FIX-IT"*) echo 1 > a.txt;;
          *"adds a ""BUG"*) echo 'That word is meant.';;
          *) echo BUG > a.txt;;
        esac
    """)

    queue.serve()

    assert queue.task().reason == "The worker changed nothing, and objects: That word is meant."
    assert f"$ quorum show {queue.task().runs[-1].run_id}" in queue.quorum("status").stdout
    service.retry(queue.queue_dir, 1, "JUST-FIX-IT")
    queue.serve()
    assert (queue.merges(), queue.task().rework_round) == ([1], 1)


@pytest.mark.usefixtures("real_processes")
def test_an_untracked_file_holds_only_a_merge_that_it_is_in_the_way_of(queue):
    queue.repo.write({"docs/mine.txt": "mine\n", "lib": "mine\n"})
    queue.file("mkdir docs; echo 1 > docs/new.txt; echo 'Done.'; echo 'BLOCKED is a state now.'")
    queue.file("mkdir lib; echo 1 > lib/new.txt")

    queue.serve()

    assert queue.merges() == [1]
    (waiting,) = queue.json("status", "--json")["attention"]
    assert (waiting["id"], waiting["awaits"]) == (2, "checkout")
    assert (queue.repo.path / "lib").read_text() == "mine\n"
    # The log's kinds for events that are not transitions are released names too.
    kinds = {line["kind"] for line in queue.json("log")}
    assert kinds >= {"created", "daemon-started", "waiting", "daemon-ended"}


def test_a_writers_request_for_changes_causes_one_rework_and_then_holds_the_merge(queue, github):
    def people_review(sha):
        if not github.pulls[1].reviews:
            github.decide("lead", "CHANGES_REQUESTED", path="a.txt", line=1, text="RENAME-IT")
            github.decide("visitor", "CHANGES_REQUESTED", "DELETE-EVERYTHING")
            github.decide("lead", "COMMENTED", "Any news?")
        return []

    github.check_runs = people_review
    queue.file("""echo "$PROMPT" | grep -e 'RENAME''-IT' -e 'DELETE''-' > a.txt; echo x >> turns""")

    queue.serve()
    queue.serve()

    task = queue.task()
    assert (task.status, task.awaits, task.rework_round) == ("merging", "reviewer", 0)
    assert "@lead requested changes" in task.reason
    assert queue.merges(github.repo) == []

    github.decide("lead", "APPROVED")
    queue.serve()

    assert github.repo.git("show", "main:a.txt") == "a.txt:1: RENAME-IT"
    assert github.repo.git("show", "main:turns").split() == ["x", "x"]


def test_a_required_review_waits_without_a_slot_and_says_so(queue, github):
    github.requires_review = "bypassed"
    queue.file("echo 1 > one.txt")
    queue.file("echo 'Why?'")

    assert "for a required review" in queue.serve("--cap", "1")

    assert [queue.task(number).awaits for number in (1, 2)] == ["reviewer", "answer"]
    github.requires_review = "refuses"
    queue.serve()
    assert (queue.task().awaits, queue.merges(github.repo)) == ("reviewer", [])
    assert "for a required review" in queue.task().reason

    github.decide("lead", "APPROVED")
    queue.serve()
    assert queue.merges(github.repo) == [1]
    assert "setback" not in queue.events()


def test_a_notify_command_gets_text_as_data_and_holds_nothing_up(queue, user):
    title = "$(touch ran) `touch ran` '; touch ran"
    queue.file("echo 'Which?'", title)
    queue.file("echo 'Why?'")
    told, pid = user.home / "told", user.home / "pid"
    hangs = f"cat > {told}; echo $$ > {pid}; exec sleep 600"

    said = queue.serve("--cap", "1", "--notify", f"[ -e {told} ] && exit 3; {hangs}")

    assert queue.task(2).awaits == "answer"
    event = json.loads(told.read_text())
    assert (event["event"], event["task"]["title"]) == ("needs-person", title)
    assert not list(user.home.rglob("ran"))
    assert "exited with status 3 for task#2" in said
    assert "did not finish in time for task#1" in said
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
