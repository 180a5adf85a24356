"""Serious findings that a task's reviews leave open."""

import pytest

from quorum.pipeline import service
from rig.user import answer, finding, is_ballot, voter

pytestmark = pytest.mark.needs("sandbox")


@pytest.mark.usefixtures("real_processes")
def test_a_blocker_that_the_seats_forget_still_blocks_until_a_real_fix(queue, user, models):
    flaw = finding("It trusts its input", severity="high", path="new.py", line=1, quote="eval(x)")

    def forgetful(request):
        if is_ballot(request):
            return voter(answer(), "refute" if "+int(x)" in request.text else "unsure")(request)
        is_first = not any("README.md b/README.md" in each.text for each in models.requests)
        return {"answer": answer(flaw) if is_first else answer()}

    user.api_seat("first", forgetful)
    queue.file("""
        case $ROUND in
          0) echo 'eval(x)' > new.py;;
          1) echo More. >> README.md;;
          2) echo 'int(x)' > new.py;;
        esac
        echo CLAIM-$((6 * 7))
    """)

    queue.serve()

    runs = queue.task().runs
    assert [run.verdict for run in runs] == ["request-changes", "request-changes", "approve"]
    (closed,) = user.json("show", runs[-1].run_id)["no_longer_raised"]
    assert (closed["outcome"], queue.merges()) == ("fixed", [1])
    assert "CLAIM-42" in models.sent("first")


@pytest.mark.parametrize("reply", ["confirm", "refute"])
def test_a_disputed_row_goes_to_the_worker_unless_it_is_withdrawn(queue, user, reply):
    ghost = finding("It injects SQL", severity="critical", path="ghost.py", line=9, quote="run(q)")
    user.api_seat("first", voter(answer(ghost), reply))
    user.api_seat("second", voter(answer(), "refute", "IT-IS-ESCAPED"))
    queue.file("""echo "$PROMPT" | grep -c 'injects'' SQL\\|IS-''ESCAPED' > told; true""")

    queue.serve("--max-rework", "1")

    assert queue.merges() == [1] * (reply == "refute")
    assert queue.repo.git("show", f"{queue.task().head}:told") == (
        "0" if reply == "refute" else "2"
    )


def test_a_person_sides_with_an_objection_by_dismissing_the_row(queue, user):
    flaw = finding("It trusts its input", severity="high", path="new.py", line=1, quote="eval(x)")
    user.api_seat("first", voter(answer(flaw)))
    queue.file("echo 'eval(x)' > new.py; echo 'The input is ours.'")
    queue.serve()
    assert queue.task().awaits == "finding"

    queue.quorum("resolve", queue.task().runs[-1].run_id, "F1", "--dismiss", "--reason", "It is.")
    service.retry(queue.queue_dir, 1)
    queue.serve()

    assert queue.merges() == [1]


def test_a_program_that_no_seat_can_read_merges_only_once_a_person_dismisses_it(queue, user):
    queue.file(r"""
        echo Reworded. > README.md
        yes 'var a=1;' | head -n 9000 | tr -d '\n' > app.min.js
        printf 'PK\003\004\0\0code' > gradle-wrapper.jar
        printf '\211PNG\r\n\032\n\0\0' > logo.png; echo They are needed.
    """)

    queue.serve()

    task = queue.task()
    assert (task.awaits, queue.merges()) == ("finding", [])
    rows = user.json("show", task.runs[-1].run_id)["rows"]
    assert sorted(row["path"] for row in rows) == ["app.min.js", "gradle-wrapper.jar"]

    for row in rows:
        queue.quorum("resolve", task.runs[-1].run_id, row["id"], "--dismiss", "--reason", "Known.")
    service.retry(queue.queue_dir, 1)
    queue.serve()

    assert queue.merges() == [1]


@pytest.mark.parametrize("vote", ["unsure", "refute"])
def test_a_blocker_from_a_later_review_holds_the_merge_unless_it_is_refuted(queue, user, vote):
    flaw = finding("It trusts its input", path="new.py", line=1, quote="eval(x)")
    for name in ("first", "second"):
        user.api_seat(name, voter(answer(), vote))
    user.api_seat("third", voter(answer(flaw), "confirm"), disabled=True)
    queue.file("echo 'eval(x)' > new.py")
    queue.serve("--approve-merges", "--max-rework", "0")
    later = user.review(queue.repo, queue.task().branch, "--agent", "third")
    assert later["verdict"] == "request-changes"

    service.approve(queue.queue_dir, 1)
    queue.serve()

    task = queue.task()
    assert len(task.runs) == 2
    if vote == "refute":
        assert queue.merges() == [1]
    else:
        assert (queue.merges(), task.released) == ([], None)
        assert "It trusts its input" in task.feedback
