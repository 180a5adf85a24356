import time

from rig.integrations import ON_BOARD, error_of, ok
from rig.plans import THEME, TOKENS
from rig.team import on_both_databases
from rig.user import eventually


def merges(company):
    events = ok(company.admin.get("/api/board/events", params=ON_BOARD))
    return [event["facts"]["claim_id"] for event in events if event["kind"] == "merged"]


def by_hand(company, branch, base="main", **fields):
    company.push(branch)
    pull = company.github.open(company.github.repo, branch, base, **fields)
    pull.branch = branch
    return pull


def test_only_a_rightly_signed_delivery_retires_a_plan(linked):
    told, pull = linked.in_review("dark")
    event = linked.close_pull(pull)

    for wrong in ({"secret": "another secret"}, {"signature": ""}, {"signature": b"sha256=\xe9"}):
        assert "signature is missing or wrong" in error_of(linked.deliver(event, **wrong), 401)
    assert (merges(linked), linked.state["github"]["webhook_at"]) == ([], None)

    ok(linked.deliver(event))
    assert (merges(linked), linked.plans) == ([told["claim_id"]], [])
    assert linked.state["github"]["webhook_at"]


def test_a_repeated_delivery_changes_nothing_not_even_a_new_plan_on_the_branch(linked):
    told, pull = linked.in_review("dark")
    event = linked.close_pull(pull)
    ok(linked.deliver(event, as_form=True))
    # GitHub gives times in whole seconds.
    eventually(lambda: int(time.time()) > pull.updated_at)
    later = linked.declare("dark", TOKENS)

    ok(linked.deliver(event, as_form=True))

    assert merges(linked) == [told["claim_id"]]
    assert [plan["claim_id"] for plan in linked.plans] == [later["claim_id"]]


def test_a_plan_outlasts_whatever_does_not_bring_its_work_into_the_default_branch(linked):
    told = linked.declare("dark")
    linked.push("release")
    of_a_fork = linked.close_pull(by_hand(linked, "dark"))
    of_a_fork["pull_request"]["head"]["repo"] = {"id": 7, "full_name": "stranger/shop"}
    elsewhere = linked.close_pull(by_hand(linked, "dark"))
    elsewhere["repository"]["id"] = 7

    for event in (
        linked.close_pull(by_hand(linked, "dark"), merged=False),
        linked.close_pull(by_hand(linked, "dark", "release")),
        linked.close_pull(by_hand(linked, "light")),
        of_a_fork,
        elsewhere,
    ):
        ok(linked.deliver(event))
    ok(linked.deliver({"zen": "Hello"}, kind="ping"))
    assert "not a `pull_request` event" in error_of(linked.deliver(["nonsense"]))
    assert merges(linked) == []

    ok(linked.deliver(linked.close_pull(by_hand(linked, "dark"))))
    assert merges(linked) == [told["claim_id"]]


def test_a_new_webhook_secret_ends_the_old_one(linked):
    renewed = ok(linked.admin.post("/api/integrations/github/webhook-secret"))

    assert linked.deliver({}, kind="ping").status_code == 401
    ok(linked.deliver({}, kind="ping", secret=renewed["webhook_secret"]))


@on_both_databases
def test_polling_finds_a_missed_merge_on_a_later_page_and_reads_no_older_history(linked):
    linked.github.page_size = 2
    for _ in range(4):
        by_hand(linked, "old", state="closed", updated_at=time.time() - 86_400)
    told, pull = linked.in_review("dark")
    linked.close_pull(pull)
    for _ in range(4):
        linked.close_pull(by_hand(linked, "other"))

    linked.sync("github")

    assert eventually(lambda: merges(linked)) == [told["claim_id"]]
    lists = [r.query for r in linked.github.requests if r.query.get("state") == "closed"]
    assert [query["page"] for query in lists] == ["1", "2", "3"]


def test_a_failed_poll_shows_its_error_until_one_works(linked):
    told, pull = linked.in_review("dark")
    linked.close_pull(pull)
    linked.github.interrupt("GET", "/pulls", 403, f"Not for {linked.github.token}")

    linked.sync("github")
    eventually(lambda: linked.state["github"]["failing"])
    error = linked.state["github"]["last_error"]
    linked.sync("github")
    eventually(lambda: not linked.state["github"]["failing"])

    assert "Not for [REDACTED]. Give the token access to the repository" in error
    assert merges(linked) == [told["claim_id"]]


def test_a_plan_that_has_moved_to_another_branch_outlasts_the_merge_of_its_first(linked):
    told, first = linked.in_review("q1")
    moved = {"agent_name": "q1", "claim_id": told["claim_id"], "branch": "q2"}
    linked.bob.call("declare_intent", **moved, **THEME)

    ok(linked.deliver(linked.close_pull(first)))

    assert [(plan["claim_id"], plan["pr_url"]) for plan in linked.plans] == [
        (told["claim_id"], None)
    ]
    ok(linked.deliver(linked.close_pull(by_hand(linked, "q2"))))
    assert merges(linked) == [told["claim_id"]]
