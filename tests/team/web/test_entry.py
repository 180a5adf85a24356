"""The ways in: the first administrator's link, an emailed link, an invite, and the demo."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from rig.browser import live, rule
from rig.plans import SERVER_SIDE, TOKENS
from rig.team import ServerProcess, TeamServer
from rig.user import eventually

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture(scope="module")
def server(tmp_path_factory, mailbox):
    settings = {"open_organisations": True}
    settings |= {"github_client_id": "ours", "github_client_secret": "dummy"}
    with TeamServer(tmp_path_factory.mktemp("entry"), **mailbox.settings, **settings) as server:
        yield server


@pytest.fixture
def sign_in(mailbox):
    def by_mail(page, email):
        page.get_by_label("Email address").fill(email)
        page.get_by_role("button", name="Email me a link").click()
        expect(page.locator("h1")).to_have_text("Check your mail")
        page.goto(eventually(lambda: mailbox.links(email))[-1])
        page.get_by_role("button", name="Sign in").click()

    return by_mail


def test_the_first_administrator_sets_up_and_a_mistake_does_not_spend_the_link(tmp_path, tabs):
    with TeamServer(tmp_path) as server:
        link = re.search(r"http\S+/setup/\w+", server.processes[0].printed)[0]
        page = tabs.open(link)
        page.get_by_label("Your email address").fill("ann@example.com")

        for name in ("!!!", "Café & Co"):
            page.get_by_label("Your organisation's name").fill(name)
            page.keyboard.press("Enter")
            if name == "!!!":
                expect(page.get_by_role("alert")).to_contain_text("needs a letter or a digit")

        expect(live(page).locator("header")).to_contain_text("Café & Co")
        page.goto(link)
        expect(page.locator("h1")).to_have_text("That link no longer works")
        expect(tabs.open(server.url).locator("main")).to_contain_text("quorum team add-member")


def test_the_link_to_a_clash_still_leads_there_after_signing_in(server, org, tabs, sign_in):
    server.person("bob@example.com", server.organisation())
    ann, bob = (
        server.person("ann@example.com", f"{org}-é"),
        server.person("bob@example.com", f"{org}-é"),
    )
    ann.call("declare_intent", agent_name="claude", **TOKENS)
    link = bob.call("declare_intent", agent_name="codex", **SERVER_SIDE)["next"].split()[-1]

    page = tabs.open(link)
    expect(page.locator("#github")).to_have_attribute("href", re.compile("%23C1$"))
    by_github = parse_qs(urlsplit(page.locator("#github").get_attribute("href")).query)
    sign_in(page, bob.email)

    expect(page.locator("#C1:target")).to_be_in_viewport()
    assert page.url == link == server.url + by_github["next"][0]


def test_the_operators_link_leads_on_to_the_clash_that_was_asked_for(clashing, tabs):
    ann, _ = clashing
    page = tabs.open(link := ann.board().page_url("C1"))

    for wanted in (link, f"{ann.server.url}/board"):
        page.goto(ann.sign_in_url())
        page.get_by_role("button", name="Sign in").click()
        expect(page).to_have_url(wanted)


def test_a_newcomer_starts_an_organisation_joins_another_and_switches(server, org, tabs, sign_in):
    admin = server.person("admin", org, "admin")
    invite = admin.browser.post("/api/invites", json={"role": "viewer"}).json()["url"]
    page = tabs.open(invite)
    page.get_by_role("link", name="Sign in to accept").click()
    sign_in(page, f"new@{org}.example.com")
    expect(page.locator("h1")).to_have_text(f"Join {org}")

    page.goto(server.url)
    expect(page.locator("h1")).to_have_text("You are in no organisation yet")
    page.get_by_label("Its name").fill(f"Own {org}")
    page.get_by_role("button", name="Create the organisation").click()
    expect(page.locator("#connect")).to_contain_text("Invite your team")
    page.goto(invite)
    page.get_by_role("button", name="Accept the invite").click()
    expect(page.locator("#connect")).to_contain_text("A viewer's agents cannot declare plans")

    page.locator(".top summary").click()
    page.get_by_role("link", name="Your organisations").click()
    page.get_by_role("button", name=f"Own {org}").click()
    page.wait_for_url(re.compile("org=own"))
    page.goto(server.url)
    expect(page.locator(".top summary")).to_have_text(f"Own {org}")


def invite(admin, **body):
    return admin.browser.post("/api/invites", json=body).json()["url"]


def test_invites_from_two_organisations_add_up_and_leaving_one_keeps_the_other(server, tabs):
    first, second = (server.person("admin", server.organisation(), "admin") for _ in range(2))
    third = server.person(email := f"ann@{first.org}.example.com", server.organisation())
    page = tabs.open(server.url)
    for admin in (first, second):
        page.goto(invite(admin, email=email, role="admin"))
        page.get_by_role("button", name="Accept the invite").click()
        expect(page.locator(".top summary")).to_have_text(admin.org)

    page.goto(f"{server.url}/board?org={third.org}")
    expect(page.locator("main")).to_contain_text("not a member of that organisation")
    page.locator(".top summary").click()
    page.get_by_role("link", name="Your organisations").click()
    expect(page.locator(".place-choice")).to_contain_text([second.org, first.org])
    expect(page.locator(".place-choice")).to_have_count(2)

    for admin, then in ((second, "have ended."), (first, "you are signed out")):
        page.goto(f"{server.url}/members?org={admin.org}")
        page.locator("li", has_text=email).get_by_role("button", name="Remove").click()
        expect(page.locator("h1")).to_have_text("You have left the organisation")
        expect(page.locator("main")).to_contain_text(then)
    assert third.browser.get("/api/me").status_code == 200


def test_another_address_and_a_spent_link_keep_the_invite(server, org, tabs, sign_in, mailbox):
    link, email = invite(server.person("admin", org, "admin")), f"new@{org}.example.com"
    page = tabs.open(link)
    page.get_by_role("link", name="Sign in to accept").click()
    page.get_by_label("Email address").fill(f"typo@{org}.example.com")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="try another address").click()
    sign_in(page, email)
    expect(page).to_have_url(link)

    page = tabs.open(mailbox.links(email)[0])
    page.get_by_role("link", name="Sign in").click()
    sign_in(page, f"other.{email}")

    expect(page).to_have_url(link)


def test_enter_does_not_turn_an_administrator_into_whom_they_invited(server, org, tabs):
    admin, email = server.person("admin", org, "admin"), f"bob@{org}.example.com"
    page = tabs.signed_in(admin)
    earlier = server.client(Cookie=f"quorum_session={page.context.cookies()[0]['value']}")
    page.goto(invite(admin))
    expect(page.get_by_role("alert")).to_contain_text("You made this invite")

    page.goto(invite(admin, email=email))
    page.keyboard.press("Enter")

    expect(page.get_by_role("alert")).to_contain_text(f"You are signed in as {admin.email}")
    assert len(earlier.get("/api/invites").json()) == 2
    page.get_by_role("button", name=f"Accept the invite as {email}").click()
    expect(page.locator(".top .facts")).to_contain_text(email)
    assert earlier.get("/api/me").status_code == 401


def test_the_demo_has_labelled_samples_and_a_clash_and_leaves_nothing(user, tmp_path, tabs):
    real = tmp_path / "the operator's data"
    user.env |= {"CODE_QUORUM_TEAM_DATA_FOLDER": str(real), "CODE_QUORUM_TEAM_SMTP_PORT": "x"}
    demo = ServerProcess(user, tmp_path / "demo.log", "demo")
    try:
        demo.wait_until_ready()
        page = tabs.open(re.search(r"http\S+/sign-in/\w+", demo.printed)[0])
        page.get_by_role("button", name="Sign in").click()

        expect(live(page).locator(".notice")).to_contain_text("Sample data")
        assert page.locator("mark").all_inner_texts() == ["signed tokens", "server-side sessions"]
        expect(page.locator(".empty")).to_have_count(0)
        rule(page, "C2", "second")
        expect(page.locator("h1")).to_have_text("Nothing waits on you here")
    finally:
        demo.stop()

    assert len(demo.printed.splitlines()) == 3
    assert not real.exists()
    assert not user.state.exists()
    assert list((tmp_path / "tmp").iterdir()) == []
