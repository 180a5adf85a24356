"""The board that release 0.1.0 stored keeps its ids, and goes on working."""

from rig.plans import Board
from rig.releases import restore_store
from rig.seats import become

TOKENS, LOGIN = "9ffbdcd5", "e6366eb0"


def test_its_plans_clash_and_ruling_answer_to_their_ids(user, project, in_process, monkeypatch):
    restore_store(user, "0.1.0")

    def shown(*words):
        return user.json(*words, cwd=project.path)

    def verdicts():
        return {plan["claim_id"]: plan["verdict"] for plan in shown("plans")["claims"]}

    assert verdicts() == {TOKENS: "revise", LOGIN: "proceed"}
    assert shown("plans", "C1")["ruling"]["ruling_id"] == "R1"
    shown("rule", "--retract", "R1")
    assert verdicts() == {TOKENS: "wait", LOGIN: "proceed"}
    assert [clash["clash_id"] for clash in shown("plans")["clashes"]] == ["C1"]

    become(user, monkeypatch)
    board = Board(project)
    assert board.declare("third", "cookies").clashes[0]["clash_id"] == "C2"
    adopted = board.declare("tokens", "server-side sessions", claim_id=TOKENS)
    assert (adopted.claim_id, adopted.may_proceed) == (TOKENS, True)
