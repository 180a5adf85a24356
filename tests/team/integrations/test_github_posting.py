import time

import pytest

from quorum.plans.records import PlanPullRequest
from quorum.plans.service import finishing
from rig.host import connect
from rig.integrations import ON_BOARD, ok
from rig.plans import DONE, SERVER_SIDE, THEME, TOKENS, Agent, worktree
from rig.team import join, on_both_databases
from rig.user import eventually


def said(pull):
    return [remark["body"] for remark in pull.conversation]


def test_a_handoff_opens_the_pull_request_and_the_next_one_comments_on_it(linked):
    told = linked.declare("dark")
    linked.push("dark")

    first = linked.hand_off(told, changed="The palette, for @everyone <script>")
    again = linked.hand_off(told, changed="The palette, for @everyone <script>")
    second = linked.hand_off(told, changed="The contrast")

    (pull,) = linked.github.pulls.values()
    assert first["pr_url"] == again["pr_url"] == second["pr_url"] == linked.plans[0]["pr_url"]
    assert first["pr_url"] == f"{linked.services.url}/acme/shop/pull/1"
    assert (pull.title, pull.branch, pull.base) == ("Add a dark theme", "dark", "main")
    assert "The palette, for `@everyone` \\<script\\>" in pull.body
    assert ["The contrast" in text for text in said(pull)] == [True]
    assert linked.state["outbox"] == []


def test_nothing_is_posted_for_a_repository_until_it_is_linked(company):
    ok(company.admin.put("/api/integrations/github", json={"token": company.github.token}))
    told = company.declare("dark")
    company.push("dark")

    assert set(company.hand_off(told)) == {"entry_id", "pr_body"}
    assert {request.path for request in company.github.requests} == {"/api/v3/user"}
    assert company.link_github().hand_off(told)["pr_url"]


def test_a_plan_without_a_branch_of_its_own_is_told_how_to_get_a_pull_request(linked):
    unnamed = linked.bob.call("declare_intent", agent_name="b", **TOKENS)

    for told in (unnamed, linked.declare("main")):
        filed = linked.hand_off(told)
        assert filed["pr_url"] is None
        assert "no branch of its own" in filed["notes"][0]
    assert (linked.github.pulls, linked.state["outbox"]) == ({}, [])


@on_both_databases
def test_an_unpushed_branch_shows_its_error_delays_no_other_plan_and_goes_out_later(linked):
    told = linked.declare("dark")

    filed = linked.hand_off(told)
    linked.in_review("tokens", TOKENS)
    failing, plans, page = linked.state, linked.plans, linked.bob.browser.get("/board").text
    linked.push("dark")
    later = linked.hand_off(told)

    assert filed["pr_url"] is None
    assert "Push the branch dark" in filed["notes"][0]
    assert (failing["github"]["failing"], failing["github"]["last_error"]) == (False, None)
    [problem] = filter(None, (plan.get("pr_problem") for plan in plans))
    assert all("Push the branch dark" in said for said in (problem, page, str(failing["outbox"])))
    assert not any(plan.get("pr_problem") for plan in linked.plans)
    assert [entry["summary"] for entry in failing["outbox"]] == ["Handoff: Add a dark theme"]
    assert later["pr_url"].endswith("/pull/2")
    assert said(linked.github.pulls[2]) == []


def test_a_plan_that_is_withdrawn_before_its_handoff_goes_out_opens_nothing(linked):
    linked.hand_off(told := linked.declare("dark"))
    linked.bob.call("withdraw_claim", claim_id=told["claim_id"])

    linked.push("dark")
    linked.sync("github")
    linked.drain()

    assert linked.github.pulls == {}


def test_a_ruling_and_its_retraction_become_comments_in_order_despite_a_failure(linked):
    _, pull = linked.in_review("tokens", TOKENS)
    _, unrelated = linked.in_review("dark")
    clash = linked.declare("cookies", SERVER_SIDE, linked.ann)["clashes"][0]["clash_id"]
    linked.github.interrupt("POST", "/comments", 503, "Unavailable")

    ruling = {"for": "second", "note": "Logout must work"}
    ok(linked.admin.post(f"/api/board/clashes/{clash}/ruling", params=ON_BOARD, json=ruling))
    linked.wait_for_error("github")
    assert linked.state["github"]["failing"]
    ok(linked.admin.delete("/api/board/rulings/R1", params=ON_BOARD))
    linked.drain()

    ruled, retracted = said(pull)
    assert ruled.startswith("**Ruling R1.**")
    assert "Logout must work" in ruled
    assert "has to be revised" in ruled
    assert retracted.startswith("**Ruling R1 is retracted.**")
    assert said(unrelated) == []


def test_a_comment_whose_reply_was_lost_is_found_on_a_later_page_and_not_repeated(linked):
    told, pull = linked.in_review("dark")
    linked.github.page_size = 2
    for number in range(5):
        linked.github.remark(pull, "conversation", f"Remark {number}", "author")
    linked.services.after(linked.github, "POST", "/comments", lambda: (502, {}, {}))

    filed = linked.hand_off(told, changed="The contrast")
    linked.sync("github")
    linked.drain()

    assert "GitHub answered 502" in filed["notes"][0]
    assert sum("The contrast" in text for text in said(pull)) == 1
    assert linked.github.requests[-1].query["page"] == "3"


def test_a_pull_request_whose_reply_was_lost_is_not_opened_again_though_it_was_closed(linked):
    def close_it():
        linked.close_pull(linked.github.pulls[1], merged=False)
        return 502, {}, {}

    linked.services.after(linked.github, "POST", "/pulls", close_it)
    linked.push("dark")

    linked.hand_off(told := linked.declare("dark"))
    linked.sync("github")
    linked.drain()

    assert list(linked.github.pulls) == [1]
    assert linked.hand_off(told)["pr_url"].endswith("/pull/2")


@pytest.mark.parametrize("githubs_clock", [-5, 5])
def test_a_handoff_and_a_merge_that_cross_open_no_second_pull_request(linked, githubs_clock):
    told, pull = linked.in_review("dark")

    linked.close_pull(pull)
    pull.updated_at += githubs_clock
    linked.hand_off(told, changed="The contrast")

    assert list(linked.github.pulls) == [1]
    assert ["The contrast" in text for text in said(pull)] == [True]


@pytest.mark.anyio
async def test_a_joined_checkout_hears_of_the_servers_pull_request(linked, user, project):
    join(user, project, linked.bob)
    linked.push("dark")

    async with connect(user) as host:
        agent = Agent(host, worktree(project, "dark"))
        told = await agent.declare_intent(agent_name="b", **THEME)
        filed = await agent.file_handoff(claim_id=told["claim_id"], **DONE)

    assert filed["pr_url"].endswith("/pull/1")
    assert linked.github.pulls[1].branch == "dark"


def test_a_rate_limit_pauses_every_use_of_the_token_for_as_long_as_it_asks(linked):
    linked.github.interrupt("POST", "/pulls", 429, "Slow down", {"Retry-After": 3})
    linked.push("dark")
    limited_at = []
    linked.services.after(linked.github, "POST", "/pulls", lambda: limited_at.append(time.time()))
    resumed_at = []

    filed = linked.hand_off(linked.declare("dark"))
    linked.services.after(linked.github, "GET", "/shop", lambda: resumed_at.append(time.time()))
    linked.sync("github")
    linked.drain()

    assert "rate limit is reached, and lifts in 3 s" in filed["notes"][0]
    assert resumed_at[0] - limited_at[0] >= 3
    assert list(linked.github.pulls) == [1]


def test_a_revoked_token_shows_its_remedy_and_a_new_one_sends_what_waited(linked):
    del linked.services.accounts[f"Bearer {linked.github.token}"]
    linked.push("dark")

    filed = linked.hand_off(linked.declare("dark"))
    linked.github.token += "-new"
    linked.services.add(linked.github)
    again = ok(linked.admin.put("/api/integrations/github", json={"token": linked.github.token}))
    linked.drain()

    assert "Give a new token on the integrations page" in filed["notes"][0]
    assert again["webhook_secret"] is None
    assert linked.state["github"]["last_error"] is None
    assert list(linked.github.pulls) == [1]


def test_the_token_does_not_serve_another_repository_that_takes_the_name(linked):
    linked.github.repository_id += 1
    linked.push("dark")

    filed = linked.hand_off(linked.declare("dark"))

    assert "no longer the repository that was linked" in filed["notes"][0]
    assert linked.github.pulls == {}
    ok(linked.admin.post("/api/integrations/github/repositories", json=ON_BOARD))
    assert eventually(lambda: linked.github.pulls)


def test_the_token_does_not_serve_a_pull_request_that_a_member_records_elsewhere(linked):
    _, pull = linked.in_review("tokens", TOKENS)
    other = linked.declare("cookies", SERVER_SIDE, linked.ann)
    elsewhere = PlanPullRequest(repository="acme/vault", number=1, url="https://example.com/1")
    linked.ann.board().call(finishing.link_pull_request, other["claim_id"], elsewhere)

    clash = other["clashes"][0]["clash_id"]
    ok(
        linked.admin.post(
            f"/api/board/clashes/{clash}/ruling", params=ON_BOARD, json={"for": "both"}
        )
    )
    linked.drain()

    assert len(said(pull)) == 1
    assert not [request for request in linked.github.requests if "vault" in request.path]
