"""The pages over plain HTTP, as a browser without scripts gets them."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from bs4 import BeautifulSoup

from quorum.plans.records import PlanPullRequest
from quorum.plans.service import finishing, status
from quorum.team.boards import open_board
from rig.plans import DONE, SERVER_SIDE, THEME, TOKENS, judge
from rig.team import REPOSITORY, TeamServer, on_both_databases

HTML = {"Accept": "text/html"}
ON_BOARD = {"repository": REPOSITORY}


def page(person, path="/board", **query):
    reply = person.browser.get(path, params=query, headers=HTML)
    assert reply.status_code == 200, reply.text
    return BeautifulSoup(reply.text, "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def post(person, path, **form):
    return person.browser.post(path, params=ON_BOARD, data=form, headers=HTML)


def test_a_clash_comes_first_with_both_plans_and_their_quotes_marked(clashing):
    ann, bob = clashing

    board = page(ann)

    sections = [section["id"] for section in board("section")]
    assert sections == ["waiting", "plans", "tasks", "memory", "handoffs", "counters", "activity"]
    assert words(board.h1) == "1 clash needs a ruling"
    first, second = board.select("#C1 .side")
    assert words(first.select_one(".prose")) == TOKENS["plan_text"]
    assert (first.mark.text, second.mark.text) == ("signed tokens", "server-side session")
    assert bob.email in words(second)
    [form] = board.select("#C1 form")
    assert [each["value"] for each in form("input", type="radio")] == [
        *("first", "second", "both", "same")
    ]


def test_a_judged_clash_shows_the_judges_reason_and_marks_its_quotes(tmp_path, models):
    models.scripts["judge"] = judge(lambda *_: "clash")
    seat = {"seat_model": "judge", "seat_base_url": f"{models.url('judge')}/v1"}
    with TeamServer(tmp_path, **seat) as server:
        for name, said in (("ann", TOKENS), ("bob", SERVER_SIDE)):
            (person := server.person(name, "acme")).call("declare_intent", agent_name="a", **said)

        clash = page(person).select_one("#C1")

    assert "found by the judge Two designs clash for session As labelled." in words(clash)
    quotes = [said["plan_text"][:60].strip() for said in (TOKENS, SERVER_SIDE)]
    assert [mark.text for mark in clash("mark")] == quotes


def test_a_ruling_frees_the_winner_and_tells_the_losers_owner(clashing):
    ann, bob = clashing

    ruled = post(bob, "/board/clashes/C1/ruling", **{"for": "second"}, note="We must revoke.")
    again = post(ann, "/board/clashes/C1/ruling", **{"for": "first"})

    assert ruled.headers["location"] == bob.board().page_url("C1").removeprefix(bob.server.url)
    assert words(page(bob).h1) == "Nothing waits on you here"
    assert words(page(ann).h1) == "Your agent must revise its plan"
    assert "We must revoke." in words(page(ann).select_one("#waiting"))
    assert again.status_code == 409
    assert "retract the ruling first" in again.text
    assert post(ann, "/board/rulings/R1/retraction").status_code == 303
    assert words(page(ann).h1) == "1 clash needs a ruling"


def test_the_readers_own_clash_is_first_and_so_is_a_board_that_needs_a_ruling(server, clashing):
    ann, bob = clashing
    cat = server.person("cat", ann.org)
    for person, position in ((ann, "dark"), (cat, "light")):
        stance = {"concepts": ["theme"], "api_shape": position}
        person.call("declare_intent", agent_name="a", plan_text=position, stance=stance)
    bob.call("declare_intent", agent_name="a", repository="acme/quiet", **THEME)

    assert [clash["id"] for clash in page(cat).select(".clash")] == ["C2", "C1"]
    assert [clash["id"] for clash in page(bob).select(".clash")] == ["C1", "C2"]
    quiet = page(bob, repository="acme/quiet")
    assert "Clashes also wait in acme/shop." in words(quiet.header)
    assert "Add a dark theme" in words(quiet.select_one("#plans"))
    assert "Add a dark theme" not in words(page(bob))


def test_each_role_is_offered_only_what_it_may_do(server, clashing):
    ann, bob = clashing
    admin, viewer = (server.person(role, ann.org, role) for role in ("admin", "viewer"))

    def actions(person, path="/board"):
        return [urlsplit(form["action"]).path for form in page(person, path).main("form")]

    def withdrawals(person):
        return {path.split("/")[3] for path in actions(person) if path.endswith("/withdrawal")}

    assert actions(viewer) == ["/board"]
    assert withdrawals(ann) == {ann.claim_id}
    assert withdrawals(admin) == {ann.claim_id, bob.claim_id}
    assert actions(ann, "/members") == []
    assert post(viewer, "/board/clashes/C1/ruling", **{"for": "first"}).status_code == 403
    assert post(bob, f"/board/plans/{ann.claim_id}/withdrawal").status_code == 403
    assert post(admin, f"/board/plans/{ann.claim_id}/withdrawal").status_code == 303
    assert f"{admin.email} withdrew the plan of claude" in words(page(ann))
    assert "ended without a ruling" in words(page(ann).select_one("#C1"))


@on_both_databases
def test_memory_and_rulings_are_searched_written_and_erased(server, org):
    ann = server.person("ann", org)
    for number in range(8):
        ann.call("write_memory", agent_name="a", type="dead_end", content=f"Cache {number} broke")

    def listed(**query):
        return [row["id"] for row in page(ann, **query).select("#remembered > li")]

    post(ann, "/board/rulings", always="Invoices are in cents", concepts="invoice, money")
    post(ann, "/board/memory", content="Old invoices are in euros", type="discovery")

    assert listed() == ["R1", "M9", "M8", "M7", "M6", "M5", "M4"]
    more = page(ann).select_one("#memory .show-more a")["href"]
    assert len(listed(**parse_qs(urlsplit(more).query))) == 10
    assert listed(q="invoice") == ["R1", "M9"]
    assert "Nothing matches “zebra”" in words(page(ann, q="zebra"))
    post(ann, "/board/memory/M9/text", content="Zebras are in pounds")
    assert (listed(q="invoice"), listed(q="zebra")) == (["R1"], ["M9"])
    post(ann, "/board/memory/M9/deletion")
    assert listed(q="zebra") == []
    assert (
        "needs its words, and a concept"
        in post(ann, "/board/rulings", always="x", concepts=",").text
    )


def test_tasks_and_the_latest_handoff_show_and_only_a_web_address_is_a_link(server, org):
    ann = server.person("ann", org)
    told = ann.call("declare_intent", agent_name="claude", task_ref="SHOP-1", **TOKENS)
    for changed in ("A first try", "Tokens"):
        ann.call("file_handoff", claim_id=told["claim_id"], **DONE | {"changed": changed})

    def links_to(url):
        pull = PlanPullRequest(repository=REPOSITORY, number=7, url=url)
        ann.board().call(finishing.link_pull_request, told["claim_id"], pull)
        return bool(page(ann).find("a", href=url))

    board = page(ann)
    assert f"SHOP-1claude ({ann.email}), in review" in words(board.select_one("#tasks"))
    [handoff] = board.select("#handoffs li")
    assert "Changed: Tokens Untouched: Logout" in words(handoff)
    assert not board.select("#remembered")
    assert links_to("https://github.com/acme/shop/pull/7")
    assert not links_to("javascript:alert(1)")


@on_both_databases
def test_the_counters_say_what_happened_and_no_more(clashing):
    ann, bob = clashing

    def counters():
        return [words(counter) for counter in page(ann).select(".counters > div")]

    before = counters()
    bob.call("declare_intent", agent_name="codex", **SERVER_SIDE)
    for tokens in (10**12, 5):
        bob.call("report_usage", agent_name="codex", tokens=tokens, kind="work")
    post(ann, "/board/clashes/C1/ruling", **{"for": "same"})
    after = counters()

    assert before[0] == "Clashes caught1 1 open."
    assert before[1].endswith("Summed over 1 wait, with 1 still going.")
    assert before[2].startswith("Tokens reportedNone")
    assert after[0] == "Clashes caught1 0 open. 1 ruled to be no conflict."
    assert after[1].endswith("Summed over 1 wait.")
    assert after[2].startswith("Tokens reported1,000,000,000,005")


def test_a_long_plan_is_cut_around_its_quote_and_is_whole_on_its_own_page(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    text = f"START {'word ' * 9000}Signed\nTokens {'word ' * 9000}END"
    told = ann.call("declare_intent", agent_name="a", **TOKENS | {"plan_text": text})
    bob.call("declare_intent", agent_name="a", **SERVER_SIDE)

    side = page(ann).select_one("#C1 .first")

    assert side.mark.text == "Signed\nTokens"
    assert len(side.text) < 2000
    assert "Read the whole plan" in side.text
    for path in (f"/board/plans/{told['claim_id']}", "/board/clashes/C1"):
        assert text in page(ann, path, **ON_BOARD).text


def test_looking_at_a_plan_does_not_keep_it_from_going_idle(clashing):
    ann, _ = clashing
    with open_board(ann.server.team, ann.board().record).write() as store:
        plan = store.plan(ann.claim_id)
        plan.active_at -= 2 * 3600
        store.save(plan)

    assert words(page(ann, f"/board/plans/{plan.id}", **ON_BOARD).h1) == "Proceeding"
    assert ann.board().call(status.plan, plan.id).active_at == plan.active_at


def test_nothing_of_another_organisation_shows_even_on_a_board_of_the_same_name(server, clashing):
    ann, _ = clashing
    ann.call("write_memory", agent_name="a", type="decision", content="Sessions are secret")
    ann.call("report_usage", agent_name="a", tokens=777, kind="work")
    page(ann)
    eve = server.person("eve", server.organisation(), "admin")
    eve.call("declare_intent", agent_name="a", **THEME)

    for path, query in (("/board", {}), ("/board", {"q": "sessions"}), ("/members", {})):
        assert not re.search(f"{ann.org}|secret|signed|777 ", words(page(eve, path, **query)))
    for path in ("/board/clashes/C1", f"/board/plans/{ann.claim_id}"):
        assert eve.browser.get(path, params=ON_BOARD).status_code == 404
    for path in ("/board", "/board/stream", "/board/first/stream", "/members", "/settings"):
        assert eve.browser.get(path, params=ON_BOARD | {"org": ann.org}).status_code == 403


def test_a_refusal_is_a_page_with_its_status_and_a_stranger_is_led_to_sign_in(server, org):
    ann, nobody = server.person("ann", org), server.client(**HTML)

    led = urlsplit(nobody.get(f"/board?org={org}&repository=a/b").headers["location"])

    assert (led.path, parse_qs(led.query)) == (
        "/sign-in",
        {"next": [f"/board?org={org}&repository=a/b"]},
    )
    for path, code, said in (
        ("/nothing", 404, "No page has this address"),
        ("/static/1/nothing", 404, "No page has this address"),
        ("/board?repository=a/b", 404, "has no board for a/b"),
        ("/board?repository=%00", 400, "does not name a repository"),
        ("/board?page=0", 422, "page"),
        ("/board?org=%00", 403, "not a member of that organisation"),
        ("/sign-in/old", 410, "has been used, or has expired"),
        ("/setup/old", 410, "has been used, or has expired"),
        ("/invite/%00", 410, "is incomplete, or has expired"),
    ):
        reply = ann.browser.get(path, headers=HTML)
        assert (reply.status_code, said in reply.text, "<h1>" in reply.text) == (code, True, True)


@pytest.mark.parametrize("text", ["", " ", "\0", "%_\\", "語" * 300, "x" * 20_000], ids=len)
def test_awkward_text_in_any_form_is_taken_or_refused_and_never_a_fault(server, org, text):
    admin = server.person("admin", org, "admin")
    admin.call("write_memory", agent_name="a", type="decision", content="First")
    names = ["for", "note", "always", "concepts", "reason", "content", "name", "email", "org"]
    form = dict.fromkeys(names, text) | {"type": "decision", "role": "member", "for": "both"}
    paths = ["/settings", "/members", "/members/domains", "/organisations/current"]
    paths += ["/board/rulings", "/board/memory", "/board/memory/M1/text", "/organisations"]
    paths += ["/board/clashes/%00/ruling", "/members/%00/role", "/members/%00/removal"]
    paths += ["/settings/keys/%00/revocation", "/members/invites/%00/revocation"]

    statuses = {path: post(admin, path, **form).status_code for path in paths}

    assert [path for path, code in statuses.items() if code >= 500] == []
    for path in ("/board", "/settings", "/members"):
        page(admin, path, q=text[:300])


def test_the_reference_lists_every_operation_with_its_fields(server):
    nobody = server.client()
    described = nobody.get("/openapi.json").json()["paths"]

    reference = BeautifulSoup(nobody.get("/docs").text, "html.parser")

    listed = {words(line).split(" ", 2)[1]: line.parent for line in reference("summary")}
    assert len(reference("summary")) == sum(map(len, described.values()))
    assert listed.keys() == described.keys()
    ruling = words(listed["/api/board/clashes/{clash_id}/ruling"])
    assert 'for body required "first" | "second" | "both" | "same"' in ruling


def test_a_style_is_kept_by_browsers_only_under_its_own_version(server):
    nobody = server.client()
    address = re.search(r'href="(/static/\w+/theme.css)', nobody.get("/sign-in").text)[1]

    assert "immutable" in nobody.get(address).headers["cache-control"]
    assert nobody.get("/static/0/theme.css").headers["cache-control"] == "no-store"
