import json

import pytest

from rig.plans import Board

pytestmark = pytest.mark.needs("sandbox")


def test_a_clashing_plan_waits_without_a_slot_and_a_ruling_reaches_the_council(queue, user, models):
    def reader(request):
        plan = request.text.partition("Stances already")[0]
        side = next((word for word in ("cookies", "tokens") if f"Use {word}" in plan), None)
        return {"answer": {"concepts": ["session" if side else "docs"], "auth_check": side}}

    user.api_seat("reader", reader, disabled=True)
    user.configure(plans={"enabled": True, "seat": "reader"})
    queue.file("echo A=1 > .env", "Use cookies")
    queue.file("echo 1 > tokens.txt", "Use tokens")
    queue.file("echo 1 > docs.txt", "Write the docs")

    queue.serve("--cap", "1")

    assert [queue.task(number).status for number in (1, 2, 3)] == ["parked", "open", "done"]
    assert "clashes with task-1's" in queue.task(2).reason
    needy = queue.json("status", "--json")["attention"]
    assert [(task["id"], task["awaits"]) for task in needy] == [(1, None), (2, "plan")]
    ruled = queue.quorum("rule", "C1", "--for", "second", "--note", "RULED-FOR-TOKENS")
    assert ruled.returncode == 0, ruled.stderr

    queue.serve()

    assert queue.merges() == [3, 2]
    assert "RULED-FOR-TOKENS" in models.sent("first")
    board = json.loads(queue.quorum("plans", "--json").stdout)
    assert [plan["task_ref"] for plan in board["claims"]] == ["task#1"]


def test_a_workers_summary_is_the_handoff_that_a_later_worker_is_told(queue, user):
    user.configure(plans={"enabled": True})
    summary = "The invoice export rounds cents in LEDGER-$((6 * 7))."
    queue.file(f'echo 1 > a.txt; echo "{summary}"', "Add the invoice export")
    queue.file('echo "$PROMPT" >&2; echo Which?', "Speed up the invoice export", depends_on=[1])

    queue.serve()

    assert "LEDGER-42" in queue.quorum("memory").stdout
    assert "LEDGER-42" in queue.quorum("tail", "--agent", "task-2").stdout


@pytest.mark.usefixtures("real_processes")
def test_rulings_reach_the_worker_and_the_council_although_plans_are_off(queue, user, models):
    board = Board(queue.repo)
    board.declare("a", "tokens")
    board.rule(board.declare("b", "cookies"), "first", "RULED-FOR-TOKENS")
    assert "enabled" not in user.settings_path.read_text()
    # The prompt goes to the worker's log, so the reviewers cannot learn the ruling from the diff.
    queue.file('echo "$PROMPT" >&2; echo 1 > one.txt')

    queue.serve()

    assert (queue.merges(), queue.task().claim_id) == ([1], None)
    assert "RULED-FOR-TOKENS" in queue.quorum("tail", "--agent", "task-1").stdout
    assert "RULED-FOR-TOKENS" in models.sent("first")
