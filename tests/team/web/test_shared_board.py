"""Several people and agents on one board at once, in Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from quorum.plans.service import memory
from quorum.team.accounts.model import Person
from quorum.team.boards import open_board
from quorum.team.web import board_rendering, board_view
from rig.browser import live, rule
from rig.plans import DONE, SERVER_SIDE, THEME, TOKENS
from rig.team import REPOSITORY

pytestmark = pytest.mark.needs("chromium")

ON_BOARD = {"repository": REPOSITORY}


@pytest.fixture
def server(shared_servers):
    return shared_servers("sqlite")


def note(person, content, **more):
    return person.call("write_memory", agent_name="a", type="decision", content=content, **more)


def edit(page, entry, text):
    page.locator(f"#change-{entry} summary").click()
    page.get_by_label(f"Text of {entry}").fill(text)


def save(page, entry):
    page.locator(f"#{entry}").get_by_role("button", name="Save").click()


def test_search_finds_common_words_signs_ids_and_other_endings(server, org, tabs):
    ann = server.person("ann", org)
    for content in ("The build is slow", "Keep the C++ code apart", "C# tools use C"):
        note(ann, content)
    rule = {"always": "Store every time in UTC", "concepts": "time"}
    ann.browser.post("/board/rulings", params=ON_BOARD, data=rule)
    page = tabs.signed_in(ann)

    for question, found in {
        "build": "M1",
        "code": "M2",
        "C++": "M2",
        "m3": "M3",
        "stored": "R1",
    }.items():
        page.get_by_role("searchbox").fill(question)
        page.keyboard.press("Enter")
        expect(page.locator("#searched")).to_contain_text(f"What matches “{question}”")
        expect(page.locator("#remembered > li .id")).to_have_text([found])


def test_typed_text_outlives_its_note_leaving_the_list_and_a_rival_edit(server, org, tabs):
    ann, bob = server.person("ann", org), server.person("bob", org)
    for number in range(6):
        note(bob, f"Note {number}")
    ours, theirs = live(tabs.signed_in(ann)), live(tabs.signed_in(bob))
    edit(ours, "M1", "Typed before, ")

    note(bob, "A seventh pushes the first out")
    expect(ours.locator("#M7")).to_be_visible()
    ours.keyboard.type("and after")
    save(ours, "M1")

    expect(ours.locator("#M1")).to_have_count(0)
    assert ann.board().call(memory.history, "M1").entry.content == "Typed before, and after"

    edit(ours, "M7", "Ann's words")
    edit(theirs, "M7", "Bob's words")
    save(theirs, "M7")
    expect(ours.locator("#M7 .prose")).to_have_text("Bob's words")
    save(ours, "M7")

    expect(ours.get_by_role("alert")).to_contain_text(f"{bob.email} has changed M7")
    expect(ours.get_by_label("Text of M7")).to_have_value("Ann's words")
    assert ann.board().call(memory.history, "M7").entry.content == "Bob's words"
    save(ours, "M7")
    expect(theirs.locator("#M7 .prose")).to_have_text("Ann's words")

    plain = tabs.signed_in(ann, java_script_enabled=False)
    edit(plain, "M6", "Typed without scripts")
    bob.browser.put("/api/board/memory/M6", params=ON_BOARD, json={"content": "Quicker"})
    save(plain, "M6")
    expect(plain.locator("#text")).to_contain_text("Quicker")
    expect(plain.get_by_label("Text of M6")).to_have_value("Typed without scripts")


def test_a_ruling_on_a_changed_ruled_or_cleared_clash_is_refused_in_place(clashing, tabs):
    ann, bob = clashing
    page = live(tabs.signed_in(ann))
    card, refusal = page.locator("article#C1"), page.get_by_role("alert")
    card.get_by_label("Why").fill("My reason")

    rewritten = SERVER_SIDE | {"plan_text": "Rewritten, with server-side sessions"}
    bob.call("declare_intent", agent_name="codex", claim_id=bob.claim_id, **rewritten)
    expect(card).to_contain_text("Rewritten")
    card.locator("[value=first]").check()
    card.get_by_role("button", name="Rule on C1").click()
    expect(refusal).to_contain_text("A plan in C1 has changed since you read it")

    bob.browser.post("/api/board/clashes/C1/ruling", params=ON_BOARD, json={"for": "second"})
    expect(page.locator("#settled")).to_contain_text("R1")
    card.get_by_role("button", name="Rule on C1").click()
    expect(refusal).to_contain_text(f"settled already by R1 ({bob.email})")

    bob.browser.delete("/api/board/rulings/R1", params=ON_BOARD)
    bob.call("withdraw_claim", claim_id=bob.claim_id)
    expect(page.locator("#settled")).to_contain_text("was withdrawn")
    card.get_by_role("button", name="Rule on C1").click()
    expect(refusal).to_contain_text("C1 is no longer open")

    note(bob, "A later change")
    expect(page.locator("#M1")).to_be_visible()
    expect(refusal).to_be_visible()
    expect(card.get_by_label("Why")).to_have_value("My reason")
    assert ann.agent.get("/api/board/rulings", params=ON_BOARD).json() == []
    card.get_by_role("button", name="Discard").click()
    expect(card).to_have_count(0)


def test_superseded_text_is_read_and_restored_and_activity_names_the_true_actor(clashing, tabs):
    ann, bob = clashing
    note(ann, "The old words")
    note(bob, "The new words", supersedes="M1")
    ann.call("file_handoff", claim_id=ann.claim_id, **DONE)
    assert "another agent's handoff" in bob.refusal(
        "write_memory", agent_name="claude", type="decision", content="x", supersedes="M3"
    )
    page = live(tabs.signed_in(bob))
    latest = page.locator("#activity li").first

    page.locator("#activity li", has_text="replaced M1").get_by_role("link", name="M1").click()
    expect(page.locator("#text")).to_contain_text("The old words")
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("#remembered #M1")).to_contain_text("The old words")

    page.locator("#handoffs").get_by_role("link", name="M3").click()
    page.get_by_label("Text of M3").fill("Changed: nothing")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#handoff-M3 .meta b")).to_have_text(bob.email)
    expect(page.locator("#handoff-M3")).to_contain_text("rewrote the handoff of claude")

    page.get_by_role("button", name="Withdraw").click()
    expect(latest).to_contain_text(f"{bob.email} withdrew the plan of codex")
    latest.get_by_role("link", name=SERVER_SIDE["plan_text"]).click()
    expect(page.locator("h1")).to_have_text("Retired (withdrawn)")


def test_a_second_clash_and_a_merge_against_a_ruling_are_explained(server, org, tabs):
    ann, bob = server.person("ann", org), server.person("bob", org)
    for person, side in ((ann, "one"), (bob, "two")):
        stance = {"concepts": ["session"], "auth_check": side, "data_access": side}
        person.told = person.call("declare_intent", agent_name="a", plan_text=side, stance=stance)
    page = live(tabs.signed_in(ann))
    of_plan = tabs.signed_in(bob)
    of_plan.locator(f"#plan-{ann.told['claim_id']} a").click()
    live(of_plan)

    rule(page, "C1", "second")
    bob.call("declare_intent", agent_name="b", plan_text="Without a stance")

    expect(page.locator("#plans")).to_contain_text("proceeding, unchecked")
    expect(page.locator("#settled #C2")).to_contain_text("must be revised under R1")
    expect(page.locator(".counters .figure").first).to_have_text("2")
    ann.agent.post(f"/api/board/plans/{ann.told['claim_id']}/merge", params=ON_BOARD)
    expect(page.locator("#activity li.bad").first).to_contain_text("merged despite R1")
    expect(of_plan.locator("h1")).to_have_text("Retired (merged despite R1)")


def test_a_long_list_is_paged_and_a_change_is_sent_without_being_fetched(server, org, tabs):
    ann = server.person("ann", org)
    declared = ann.call("declare_intent", agent_name="a", **THEME)["claim_id"]
    with open_board(server.team, ann.board().record).write() as store:
        for number in range(70):
            store.save(store.plan(declared).model_copy(update={"id": f"copy{number}"}))
    page, fetched = live(tabs.signed_in(ann)), []
    listed = page.locator("#plans li")

    expect(listed).to_have_count(20)
    page.locator("#plans").get_by_role("link", name="Show more").click()
    expect(listed).to_have_count(50)
    page.get_by_role("link", name="Next page").click()
    expect(listed).to_have_count(21)
    live(page).on("request", lambda request: fetched.append(request.url))
    ann.call("declare_intent", agent_name="a", **TOKENS)
    expect(listed).to_have_count(22)
    assert fetched == []


def test_a_change_is_rendered_once_for_fifty_readers(clashing, monkeypatch):
    ann, _ = clashing
    team, record, rendered = ann.server.team, ann.board().record, []
    readers = [replace(ann.member, person=Person(f"{n}", f"{n}@example.com")) for n in range(49)]
    parts, render = {}, board_rendering.render_part
    monkeypatch.setattr(
        board_rendering, "render_part", lambda name, **v: rendered.append(name) or render(name, **v)
    )

    def show():
        rendered.clear()
        with open_board(team, record).read() as store:
            rendering = board_rendering.BoardRendering(team, record, store, [], {}, parts)
            return {
                rendering.page(each, board_view.BoardQuery()) for each in [*readers, ann.member]
            }

    show()
    note(ann, "News")

    assert len(show()) == 2
    assert [rendered.count(f"board/{name}") for name in ("memory", "activity", "clash")] == [
        1,
        1,
        0,
    ]
