"""`serve --prove` hands a failing proof to the worker, and runs it again on the rework."""

import pytest

from rig.user import answer, finding, voter

pytestmark = pytest.mark.needs("sandbox")

PROOF = "grep -q BUG work.txt || exit 0; echo 'it' 'is there'; exit 10"


def reviewer(request):
    if '\\"proofs\\"' in request.text:
        script = {"row": "F1", "path": "p.sh", "content": PROOF, "command": ["sh", "p.sh"]}
        return {"answer": {"proofs": [script]}}
    found = [finding(path="work.txt", line=1, quote="BUG")] if "\\n+BUG" in request.text else []
    return voter(answer(*found), "refute" if "\\n+fine" in request.text else "unsure")(request)


@pytest.mark.usefixtures("real_processes")
def test_the_worker_gets_the_failing_proof_and_the_row_closes_once_it_is_fixed(queue, user):
    for seat in ("first", "second"):
        user.api_seat(seat, reviewer)
    queue.file("""
        case $ROUND in
          0) echo BUG > work.txt ;;
          *) echo fine > work.txt; echo "$PROMPT" | sed -n '/^Proof:/,$p' | sed s/^/:/ > got.txt ;;
        esac
    """)

    queue.serve("--prove")

    task = queue.task()
    assert (task.status, task.rework_round) == ("done", 1)
    got = (queue.repo.path / "got.txt").read_text()
    assert all(said in got for said in (PROOF, "run as `sh p.sh`", ":it is there"))
    (closed,) = user.json("show", task.runs[-1].run_id)["no_longer_raised"]
    assert closed["outcome"] == "fixed"
