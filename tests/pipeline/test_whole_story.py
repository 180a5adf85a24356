"""A person steers one task from its first question to its merge, with a real worker CLI."""

import json
from contextlib import nullcontext

import pytest

from rig.clis import cli_seat
from rig.github import REPOSITORY
from rig.people import GitHubWithPeople
from rig.queue import strict
from rig.user import answer, voter


def reviewer(request):
    # The fix is edited once more, so its row is examined again.
    return (voter(answer(), "refute") if "\\n+navy" in request.text else strict)(request)


@pytest.mark.parametrize(
    ("cli", "on_github"),
    [
        pytest.param("claude", False, marks=pytest.mark.needs("claude", "sandbox")),
        pytest.param("codex", True, marks=pytest.mark.needs("codex", "sandbox")),
    ],
)
def test_it_asks_is_answered_is_blocked_reworks_is_approved_and_merges(
    queue, user, models, cli, on_github
):
    ask = "echo 'Which colour?' | quorum submit --blocked --body-stdin"
    steps = [
        {"shell": f"echo stub > colour.txt; echo Reading. | quorum post --body-stdin; {ask}"},
        {"text": "I have asked."},
        {"shell": "echo BUG >> colour.txt"},
        {"text": "It is blue."},
        {"shell": "echo blue > colour.txt"},
        {"text": "CLAIM-FIXED."},
        {"shell": "echo navy > colour.txt"},
        {"text": "It is navy."},
    ]
    cli_seat(user, cli, lambda request: steps.pop(0) if steps else {"status": 400})
    user.api_seat("first", reviewer)
    notices = user.home / "notices"
    queue.options = ["--worker", cli, "--agent", "first", "--poll", "0.1"]
    queue.save(serve={"notify": f"cat >> {notices}"})
    queue.file("Write the colour into colour.txt.", "Add a colour")

    with GitHubWithPeople(user) if on_github else nullcontext() as github:
        if github:
            github.publish(queue.repo)
            queue.options += ["--repo", REPOSITORY]
        merged = github.repo if github else queue.repo

        queue.serve("--approve-merges")
        asked = queue.get()
        assert (asked["status"], asked["rework_round"]) == ("parked", 0)
        assert asked["reason"] == "The worker asks: Which colour?"
        assert "+stub" in queue.quorum("task-diff", "--task-id", 1).stdout
        (post,) = queue.json("read", "--agent", "me")
        assert (post["agent"], post["body"]) == (f"{cli}-1", "Reading.")

        queue.json("task-retry", "--task-id", 1, "--body-stdin", stdin="ANSWER-BLUE")
        queue.serve()
        task = queue.get()
        assert (task["status"], task["awaits"], task["rework_round"]) == ("parked", "approval", 1)
        assert (task["summary"], queue.merges(merged)) == ("CLAIM-FIXED.", [])
        assert [run["verdict"] for run in task["runs"]] == ["request-changes", "approve"]
        assert "ANSWER-BLUE" in models.sent(cli)
        assert "ANSWER-BLUE" in models.sent("first")

        if github:
            github.decide("lead", "CHANGES_REQUESTED", "MAKE-IT-NAVY")
            queue.serve()
            assert "MAKE-IT-NAVY" in models.sent(cli)
            assert (queue.task().awaits, queue.merges(merged)) == ("approval", [])
            github.decide("lead", "APPROVED")

        queue.json("task-approve", "--task-id", 1)
        queue.serve()

    assert queue.merges(merged) == [1]
    assert merged.git("show", "main:colour.txt") == ("navy" if github else "blue")
    assert "setback" not in queue.events()
    told = [json.loads(line) for line in notices.read_text().splitlines()]
    assert [each["task"]["awaits"] or each["event"] for each in told] == [
        "answer",
        *["approval"] * (1 + on_github),
        "done",
    ]
    # A resumed CLI reports running totals, and each turn must still count once.
    usage = queue.get()["usage"]
    assert usage["output_tokens"] == 20 * len(models.requests)
    sent, first = [r.tokens for r in models.requests if r.script == cli], asked["usage"]["known"]
    at_first_rate = first["cost_usd"] * sum(sent) / first["input_tokens"]
    assert usage["known"]["cost_usd"] == pytest.approx(at_first_rate, rel=0.01)
