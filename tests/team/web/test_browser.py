import re
import signal
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from quorum.plans.service.memory import write
from rig.browser import PHONE, live, never_reloaded, rule
from rig.plans import DONE, SERVER_SIDE, THEME, TOKENS
from rig.team import REPOSITORY, TeamServer
from rig.user import eventually

pytestmark = pytest.mark.needs("chromium")

STREAM = re.compile("/board/stream")
MARKUP = """<img src=x onerror=alert(1)><script>alert(2)</script></textarea>"'><i id=in>{{7*7}}"""


@pytest.fixture
def server(shared_servers):
    """What a browser does is the same on both databases. The story runs on PostgreSQL."""
    return shared_servers("sqlite")


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("s => document.activeElement.matches(s)", selector):
            return
    pytest.fail(f"Tab never reaches {selector}")


def test_markup_stays_text_on_every_page_when_loaded_and_when_it_arrives_live(server, org, tabs):
    ann, bob = server.person("ann", org, "admin"), server.person("bob", org)
    page = live(tabs.signed_in(ann))

    for person, side in ((ann, "one"), (bob, "two")):
        stance = {"concepts": [MARKUP], "auth_check": f"{MARKUP} {side}"}
        said = {"plan_text": f"`{MARKUP}` {MARKUP} {side}", "stance": stance, "task_ref": MARKUP}
        person.told = person.call("declare_intent", agent_name=MARKUP, branch=MARKUP, **said)
    ann.call("write_memory", agent_name=MARKUP, type="decision", content=MARKUP)
    ann.call("file_handoff", claim_id=ann.told["claim_id"], **DONE | {"changed": MARKUP})
    ann.call("report_usage", agent_name=MARKUP, tokens=1, kind=MARKUP)
    ann.browser.post("/settings", data={"name": MARKUP})

    expect(page.locator("#C1 .second mark")).to_have_text(f"{MARKUP} two")
    rule(page, "C1", "first", MARKUP)
    expect(page.locator("#settled")).to_contain_text(MARKUP)
    paths = ["/board", "/board/clashes/C1", f"/board/plans/{bob.told['claim_id']}", "/settings"]
    for path in [None, *paths]:
        if path:
            page.goto(f"{server.url}{path}?repository={REPOSITORY}&q={MARKUP}")
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main :is(img, script, #in)").count() == 0


def test_an_empty_board_is_removed_gives_the_two_commands_and_fills_in_by_itself(server, org, tabs):
    (ann := server.person("ann", org, "admin")).board()
    page, asked = live(tabs.signed_in(ann)), []
    page.on("dialog", lambda dialog: asked.append(dialog.message))

    page.get_by_role("button", name="Remove this board").click()
    expect(page.locator("h1")).to_have_text("No agent has been here yet")
    assert [question.partition("?")[0] for question in asked] == ["Remove the board of acme/shop"]
    assert ann.agent.get("/api/boards").json() == []

    once = live(page).locator("#connect [name=once]")
    before = once.input_value()
    commands = ["export CODE_QUORUM_TEAM_KEY=YOUR_KEY", f"quorum team join {server.url}"]
    assert page.locator(".command code:visible").all_inner_texts() == commands

    ann.board()
    expect(page.locator("h1")).to_have_text("No plan has been declared yet")
    assert page.locator(".command code:visible").all_inner_texts() == commands
    # Two clicks with this update between them must still count as one form.
    assert once.input_value() == before
    ann.call("declare_intent", agent_name="claude", **TOKENS)

    expect(page.locator("#plans")).to_contain_text(TOKENS["plan_text"])
    expect(page.locator("#connect")).to_have_count(0)
    expect(page.locator("#connection")).to_have_text("Live")
    assert never_reloaded(page)


def test_a_live_update_keeps_what_is_typed_chosen_opened_and_focused(server, clashing, tabs):
    ann, bob = clashing
    cat = server.person("cat", ann.org)
    page = live(tabs.signed_in(cat))
    page.get_by_text("Leave a note for agents").click()
    page.locator("#C1 [value=second]").check()
    page.locator("#C1").get_by_label("Why").click()
    page.keyboard.type("We must ")

    # The reader's own clash goes above the one that is being ruled.
    for person, position in ((bob, "dark"), (cat, "light")):
        stance = {"concepts": ["theme"], "api_shape": position}
        person.call("declare_intent", agent_name="a", plan_text=position, stance=stance)
    expect(page.locator(".clash").first).to_have_id("C2")
    page.keyboard.type("revoke.")

    expect(page.locator("#C2").get_by_label("Why")).to_have_value("")
    expect(page.get_by_label("The note")).to_be_visible()
    expect(page).to_have_title(f"(2) {REPOSITORY} · Code Quorum")
    page.keyboard.press("Enter")
    expect(page.locator("#settled #C1")).to_contain_text("We must revoke.")
    ruling = bob.call("check_verdict", clash_id="C1", agent_name="codex")["ruling"]
    assert (ruling["for"], ruling["note"]) == ("second", "We must revoke.")
    assert never_reloaded(page)


def test_the_keyboard_alone_rules_searches_and_signs_out(clashing, tabs):
    ann, bob = clashing
    page = live(tabs.signed_in(ann))

    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    tab_to(page, "[name=for]")
    expect(page.locator(":focus")).to_have_css("outline-style", "solid")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    page.keyboard.type("Revocation matters.\n")
    expect(page.locator("#settled #C1")).to_be_focused()
    assert bob.call("check_verdict", clash_id="C1", agent_name="codex")["verdict"] != "wait"

    tab_to(page, "[type=search]")
    page.keyboard.type("revocation\n")
    expect(page.locator("#searched")).to_contain_text("What matches “revocation”")
    page.goto(f"{ann.server.url}/board")
    tab_to(page, ".top summary")
    for key in ("Enter", "Escape", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Sign in")


def test_a_page_says_when_it_is_cut_off_and_catches_up_afterwards(tmp_path, tabs):
    with TeamServer(tmp_path) as server:
        ann = server.person("ann", "acme")
        ann.call("declare_intent", agent_name="claude", **TOKENS)
        page = live(tabs.signed_in(ann))

        server.processes[0].stop(signal.SIGKILL)
        expect(page.locator("#connection")).to_have_text("Reconnecting…")
        page.get_by_text("Leave a note for agents").click()
        page.get_by_label("The note").fill("Typed while it was down")
        page.get_by_role("button", name="Save the note").click()
        expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
        # A proxy answers 502 meanwhile, after which a browser would never reconnect by itself.
        with page.expect_response(STREAM):
            page.route(STREAM, lambda route: route.fulfill(status=502), times=1)
        ann.board("claude").call(write, "decision", "Written while it was down")
        again = server.spawn(port=urlsplit(server.url).port).wait_until_ready()

        expect(page.locator("#connection")).to_have_text("Live")
        expect(page.locator("#memory")).to_contain_text("Written while it was down")
        page.get_by_role("button", name="Save the note").click()
        expect(page.locator("#M2")).to_contain_text("Typed while it was down")
        assert never_reloaded(page)
        # An open page must not keep a server from stopping.
        again.stop()
        assert "Traceback" not in again.printed
        assert "timeout" not in again.printed


def test_a_hidden_tab_gives_up_its_stream_and_catches_up_when_it_is_shown(server, clashing, tabs):
    ann, bob = clashing
    eventually(lambda: server.open_waits() == 0)
    page = live(tabs.signed_in(ann))
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    eventually(lambda: server.open_waits() == 1)

    page.evaluate(hide, True)
    eventually(lambda: server.open_waits() == 0)
    bob.call("declare_intent", agent_name="other", **THEME)
    page.evaluate(hide, False)

    expect(page.locator("#plans")).to_contain_text(THEME["plan_text"])


def test_a_clash_on_a_phone_gives_each_author_a_whole_line(clashing, tabs):
    side = tabs.signed_in(clashing[0], viewport=PHONE).locator("#C1 .side.second")
    author, position = (side.locator(each).bounding_box() for each in (".grow", ".position"))
    assert author["width"] == position["width"]


def test_a_removed_members_open_page_loses_the_board(server, clashing, tabs):
    ann, bob = clashing
    theirs = live(tabs.signed_in(bob))
    page = tabs.signed_in(server.person("admin", ann.org, "admin"))

    page.get_by_role("link", name="Members").click()
    page.locator("li", has_text=bob.email).get_by_role("button", name="Remove").click()
    expect(page.locator("#people")).not_to_contain_text(bob.email)
    ann.call("declare_intent", agent_name="other", **THEME)

    expect(theirs.locator("h1")).to_have_text("Sign in")


def test_a_link_to_a_clash_finds_it_even_when_it_was_settled_long_ago(server, org, tabs):
    ann, bob = server.person("ann", org), server.person("bob", org)
    ann.call("declare_intent", agent_name="claude", **TOKENS)
    for _ in range(5):
        told = bob.call("declare_intent", agent_name="codex", **SERVER_SIDE)
        bob.call("withdraw_claim", claim_id=told["claim_id"])

    page = tabs.signed_in(ann, at=ann.board().page_url("C5"))
    expect(page.locator("#C5:target")).to_contain_text("cleared")
    page.goto(ann.board().page_url("C1"))
    expect(page.locator("h1")).to_have_text("Clash C1 is cleared")


def test_a_key_is_shown_once_works_and_is_revoked(server, org, tabs):
    clipboard = ["clipboard-read", "clipboard-write"]
    page = tabs.signed_in(server.person("ann", org), permissions=clipboard)

    page.get_by_role("button", name="Make a key, and fill it in").click()
    expect(page.locator("#made")).to_contain_text("export CODE_QUORUM_TEAM_KEY=cqk_")
    page.get_by_label("A new key's name").fill("Laptop")
    page.get_by_role("button", name="Make a key").click()
    expect(page.locator("#key-list")).to_contain_text("Laptop")
    expect(page.locator("#made")).to_be_focused()
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    key = page.evaluate("navigator.clipboard.readText()")
    agent = server.client(Authorization=f"Bearer {key}")

    assert agent.get("/api/me").status_code == 200
    page.reload()
    assert key not in page.content()
    expect(page.locator("#key-list li")).to_have_count(3)
    page.locator("li", has_text="Laptop").get_by_role("button", name="Revoke").click()
    expect(page.locator("#key-list")).not_to_contain_text("Laptop")
    assert agent.get("/api/me").status_code == 401


def test_an_invite_admits_its_person_and_a_refusal_keeps_what_was_typed(server, org, tabs):
    admin = server.person("admin", org, "admin")
    page = tabs.signed_in(admin)
    page.get_by_role("link", name="Invite your team").click()

    def invite(email):
        page.get_by_label("Email address").fill(email)
        page.get_by_role("button", name="Make an invite").click()

    needs_address = page.get_by_label("Email address").evaluate("field => field.required")
    assert ("Without an address" in page.locator("#invites").inner_text()) != needs_address
    invite(admin.email)
    expect(page.get_by_role("alert")).to_contain_text("is a member already")
    expect(page.get_by_label("Email address")).to_have_value(admin.email)
    invite("new@example.com")
    theirs = tabs.open(page.locator("#made code").inner_text())
    theirs.get_by_role("button", name="Accept the invite").click()

    expect(theirs.locator("h1")).to_have_text("No agent has been here yet")
    page.reload()
    page.get_by_label("Role of new@example.com").select_option("viewer")
    row = page.locator("li", has_text="new@example.com")
    row.get_by_role("button", name="Change").click()
    expect(row.locator(".tag")).to_have_text("viewer")
    expect(page.get_by_label("Role of new@example.com")).to_have_value("viewer")
    page.get_by_label("Domain", exact=True).fill("Example.com")
    page.get_by_role("button", name="Add the domain").click()
    expect(page.locator("#domains")).to_contain_text("_code-quorum.example.com")


def test_no_page_is_wider_than_a_phone_and_every_control_has_a_name(server, org, tabs):
    ann, bob = server.person("a" * 60, org, "admin"), server.person("bob", org)
    for person, letter in ((ann, "W"), (bob, "M")):
        long, name = letter * 240, f"acme/{'w' * 200}"
        person.board(repository=f"{name}2")
        said = {"plan_text": f"{long}\n```\n{long}\n```", "task_ref": long, "branch": long}
        said |= {"stance": {"concepts": ["W" * 240], "auth_check": long}, "repository": name}
        told = person.call("declare_intent", agent_name=long, **said)
    page = tabs.signed_in(ann, at="/health", viewport=PHONE)
    paths = ["/board", "/board/clashes/C1", f"/board/plans/{told['claim_id']}", "/members"]

    for path in [*paths, "/settings", "/docs", "/organisations", "/sign-in", "/nothing"]:
        page.goto(f"{server.url}{path}?repository={name}")
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
        controls = r"(?m)^\s*- (button|link|textbox|searchbox|combobox|radio)(:.*)?$"
        assert not re.search(controls, page.locator("body").aria_snapshot()), path


def test_the_reference_opens_an_operation_and_copies_its_example(server, tabs):
    page = tabs.open(f"{server.url}/docs", permissions=["clipboard-read", "clipboard-write"])
    operation = page.locator(".operation", has_text="Rule on an open clash")

    operation.locator("summary").click()
    operation.get_by_role("button", name="Copy").click()

    expect(operation.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith(f'curl -X POST "{server.url}/api/board/clashes/C1/ruling?')
