"""A form that is sent twice has one effect, and its sender gets the reply."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from quorum.team.database import tables
from rig.team import REPOSITORY, on_both_databases, path_of


def double_click(page, label, gap=0.04):
    """Click twice with 80 ms of latency."""
    network = page.context.new_cdp_session(page)
    slow = {"offline": False, "latency": 80, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.enable")
    network.send("Network.emulateNetworkConditions", slow)
    (button := page.get_by_role("button", name=label)).scroll_into_view_if_needed()
    box = button.bounding_box()
    place = {"x": box["x"] + 5, "y": box["y"] + 5, "button": "left"}
    for count in (1, 2):
        for kind in ("mousePressed", "mouseReleased"):
            network.send("Input.dispatchMouseEvent", place | {"type": kind, "clickCount": count})
        time.sleep(gap)


@pytest.mark.needs("chromium")
@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_lets_a_person_in_and_makes_one_key(shared_servers, tabs, scripts):
    server = shared_servers("sqlite")
    admin = server.person("admin", org := server.organisation(), "admin")
    invited = admin.browser.post("/api/invites", json={"email": f"bob@{org}.example.com"}).json()

    for link, label in ((invited["url"], "Accept the invite"), (admin.sign_in_url(), "Sign in")):
        page = tabs.open(link, java_script_enabled=scripts)
        double_click(page, label)
        expect(page.locator(".top summary")).to_have_text(org)

    for count, gap in ((2, 0.04), (3, 0.04), (4, 0.3 if scripts else 0.06)):
        page.goto(f"{server.url}/{'board' if count == 2 else 'settings'}")
        double_click(page, "Make a key", gap)
        key = page.locator("#made code").first.inner_text()
        assert server.client(Authorization=f"Bearer {key}").get("/api/me").status_code == 200
        assert len(admin.browser.get("/api/me/api-keys").json()) == count


@pytest.mark.needs("chromium")
def test_a_form_whose_reply_was_lost_can_be_sent_again(shared_servers, tabs):
    server = shared_servers("sqlite")
    page = tabs.signed_in(ann := server.person("ann", server.organisation()), at="/settings")
    page.route("**/settings?*", lambda route: (route.fetch(), route.abort()), times=1)

    page.get_by_role("button", name="Make a key").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.get_by_role("button", name="Make a key").click()

    expect(page.locator("#made")).to_contain_text("cqk_")
    assert len(ann.browser.get("/api/me/api-keys").json()) == 2


@on_both_databases
def test_a_repeat_gets_the_first_reply_and_nobody_else_does(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)

    def make_key(person, once="a"):
        return re.search(r"cqk_\w+", person.browser.post("/settings", data={"once": once}).text)[0]

    with ThreadPoolExecutor(4) as pool:
        [key] = set(pool.map(make_key, [ann] * 4))

    assert len({key, make_key(bob), make_key(ann, "b")}) == 3
    with server.team.database.reading() as db:
        assert key[4:] not in str(db.execute(tables.form_replies.select()).all())


def test_a_refusal_is_not_repeated_once_its_cause_is_gone(server, org):
    ann, admin = server.person("ann", org), server.person("admin", org, "admin")
    ann.call("write_memory", agent_name="a", type="decision", content="Prices are in cents.")
    rule = {"once": "a", "always": "Sessions are signed.", "concepts": "session"}

    for role, status in (("viewer", 403), ("member", 303), ("member", 303)):
        admin.browser.patch(f"/api/members/{admin.id_of(ann.email)}", json={"role": role})
        reply = ann.browser.post(f"/board/rulings?repository={REPOSITORY}", data=rule)
        assert reply.status_code == status

    assert len(ann.agent.get(f"/api/board/rulings?repository={REPOSITORY}").json()) == 1


def test_a_link_is_repeated_with_or_without_its_new_cookie_but_not_for_another_page(server, org):
    link, browser = path_of(server.person("ann", org).sign_in_url()), server.client()

    replies = [each.post(link, data={"once": "a"}) for each in (browser, browser, server.client())]

    assert len({reply.headers["set-cookie"] for reply in replies}) == 1
    assert server.client().post(link, data={"once": "b"}).status_code == 410
