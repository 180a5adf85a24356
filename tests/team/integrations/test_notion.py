import time

import pytest

from quorum.team.integrations.notion.task_sync import MOST_TASKS
from rig.integrations import ON_BOARD, error_of, ok
from rig.notion import Database
from rig.plans import THEME
from rig.team import on_both_databases
from rig.user import eventually


@pytest.fixture
def notion(company):
    company.bob.board()
    return company.notion


def test_tasks_are_read_from_every_page_through_a_rate_limit_and_follow_changes(company, notion):
    notion.page_size = 2
    notion.tasks.add_task("Dark theme", "In progress", "Bob")
    notion.tasks.add_task("Old logo", "Shipped")
    gone = notion.tasks.add_task("Mistake")
    notion.tasks.add_task("", None)
    notion.tasks.add_task("Rotate ghp_" + "a1B2" * 9)
    limit = ("POST", "/query", 429, "Slow down", {"Retry-After": 1})
    company.services.after(notion, "POST", "/query", lambda: notion.interrupt(*limit))

    ok(company.connect_notion())
    company.wait_for_poll("notion")
    assert len(company.tasks) == 5
    gone["in_trash"] = True
    company.sync("notion")
    eventually(lambda: len(company.tasks) == 4)

    fields = ("task_ref", "title", "status", "is_done", "assignees")
    assert [tuple(map(task.get, fields)) for task in company.tasks] == [
        ("TASK-5", "Rotate [REDACTED]", "Not started", False, ""),
        ("TASK-4", "", "", False, ""),
        ("TASK-1", "Dark theme", "In progress", False, "Bob"),
        ("TASK-2", "Old logo", "Shipped", True, ""),
    ]
    assert company.state["notion"]["last_error"] is None
    board = company.bob.browser.get("/board").text
    assert [title for title in ("Dark theme", "Untitled", "Mistake") if title in board] == [
        "Dark theme",
        "Untitled",
    ]


def test_a_failed_read_keeps_the_tasks_and_shows_its_error(company, notion):
    notion.page_size = 1
    for title in ("One", "Two"):
        notion.tasks.add_task(title)
    ok(company.connect_notion())
    company.wait_for_poll("notion")
    failure = ("POST", "/query", 404, "Could not find it")
    company.services.after(notion, "POST", "/query", lambda: notion.interrupt(*failure))

    company.sync("notion")

    assert "add the connection" in company.wait_for_error("notion")
    assert len(company.tasks) == 2


def test_of_a_huge_database_the_latest_tasks_are_kept(company, notion):
    for number in range(MOST_TASKS + 1):
        notion.tasks.add_task(f"Task {number}")

    ok(company.connect_notion())
    company.wait_for_poll("notion")

    assert [task["title"] for task in company.tasks][:: MOST_TASKS - 1] == ["Task 2000", "Task 1"]


def test_a_task_is_a_task_ref_by_its_id_its_link_or_its_title(linked, notion):
    page = notion.tasks.add_task("Dark [theme]", "In progress")["id"]
    for _ in range(2):
        notion.tasks.add_task("Tidy up")
    ok(linked.connect_notion())
    linked.wait_for_poll("notion")
    bare = page.replace("-", "")
    spellings = (
        *("task-1", page, " dark  [THEME]", f"{notion.tasks.link}&p={bare}&pm=s"),
        f"https://www.notion.so/acme/Dark-theme-add-{bare}?source=copy_link",
    )

    plans = [linked.declare(f"b{n}", task_ref=ref) for n, ref in enumerate(spellings)]
    others = [linked.declare(ref[0], task_ref=ref) for ref in ("Tidy up", "JIRA-1")]
    linked.push("b0")
    linked.hand_off(plans[0])

    assert linked.tasks[0]["claim_ids"] == [told["claim_id"] for told in plans]
    assert all("the Notion task 'Dark [theme]'" in str(told["notes"]) for told in plans)
    assert f"has plan {plans[0]['claim_id']} for the same task" in str(plans[1]["notes"])
    assert not any("Notion" in str(told["notes"]) for told in others)
    link = f"Task: [Dark \\[theme\\]](https://www.notion.so/{bare})"
    assert linked.github.pulls[1].body.startswith(link)


def test_decisions_and_rulings_get_one_page_each_which_follows_the_board(company, notion):
    ok(company.connect_notion())
    long = "Use one palette\n" + "🎨" * 4000
    company.bob.call("write_memory", agent_name="b", type="discovery", content="Not a decision")
    old, erased = company.decide("Use two palettes"), company.decide("The door code is 4711")
    ruling = company.rule("Colours come from tokens")
    company.drain()

    company.decide(long, supersedes=old, concepts=["theme", "palette"])
    ok(company.admin.delete(f"/api/board/memory/{erased}", params=ON_BOARD))
    ok(company.admin.delete(f"/api/board/rulings/{ruling}", params=ON_BOARD))
    merged = company.declare("dark", THEME)["claim_id"]
    ok(company.bob.agent.post(f"/api/board/plans/{merged}/merge", params=ON_BOARD))
    company.drain()

    rows = notion.decisions.rows()
    assert [(row["Name"], row["Kind"], row["State"]) for row in rows] == [
        ("Use two palettes", "Decision", "Superseded"),
        ("design for theme: Colours come from tokens.", "Ruling", "Retracted"),
        ("Use one palette", "Decision", "In force"),
        ("Merged: Add a dark theme", "Decision", "In force"),
    ]
    assert (rows[2]["Text"], rows[2]["Concepts"]) == (long, "theme, palette")
    assert (rows[1]["Author"], rows[1]["Repository"]) == (company.ann.email, "acme/shop")
    assert [(row["Name"], row["Text"]) for row in notion.decisions.rows(trashed=True)] == [("", "")]


def test_a_page_whose_reply_was_lost_is_not_made_again(company, notion):
    ok(company.connect_notion())
    notion.lag = 2
    company.services.after(notion, "POST", "/pages", lambda: (503, {"message": "Try later"}, {}))

    company.decide("Use one palette")
    error = company.wait_for_error("notion")
    company.sync("notion")
    company.drain()

    assert "Notion answered 503: Try later" in error
    assert len(notion.decisions.rows()) == 1


def test_a_change_that_comes_before_notion_lists_the_page_makes_no_second_one(company, notion):
    ok(company.connect_notion())
    notion.lag = 2

    ruling = company.rule("Colours come from tokens")
    eventually(notion.decisions.rows)
    ok(company.admin.delete(f"/api/board/rulings/{ruling}", params=ON_BOARD))
    company.drain()

    assert [row["State"] for row in notion.decisions.rows()] == ["Retracted"]


@pytest.mark.parametrize("status", [429, 529])
def test_a_rate_limit_holds_back_every_page_for_as_long_as_it_asks(company, notion, status):
    ok(company.connect_notion(tasks_database=""))
    notion.interrupt("POST", "/pages", status, "Slow down", {"Retry-After": 2})
    times = []
    for _ in range(2):
        company.services.after(notion, "POST", "/pages", lambda: times.append(time.time()))

    company.decide("Use one palette")
    company.decide("Use one font")
    company.drain()

    assert times[1] - times[0] >= 2
    assert len(notion.decisions.rows()) == 2
    assert "rate limit" in company.state["notion"]["last_error"]


def test_a_teams_own_columns_are_kept_and_the_id_column_is_needed(company, notion):
    notion.decisions.columns |= {"State": "status", "Quorum ID": "number"}
    assert "no text column named `Quorum ID`" in error_of(company.connect_notion())
    del notion.decisions.columns["Quorum ID"]

    ok(company.connect_notion(decisions_database=notion.decisions.source_id))
    company.decide("Use one palette")
    company.drain()

    assert notion.decisions.columns["State"] == "status"
    assert "State" not in notion.decisions.rows()[0]


@on_both_databases
def test_a_wikis_task_that_is_renamed_keeps_its_plan_and_one_that_is_ticked_is_done(
    company, notion
):
    notion.tasks.children.append(notion.decisions)
    notion.tasks.columns["Done?"] = "checkbox"
    (cells := notion.tasks.add_task("Dark theme")["cells"])["Done?"] = False
    ok(company.connect_notion())
    company.sync("notion")
    told = company.declare("dark", task_ref="dark theme")

    cells |= {"Task": [{"plain_text": "Night mode"}], "Done?": True}
    notion.tasks.add_task("Dark theme")["cells"]["Done?"] = False
    company.sync("notion")

    assert [(task["title"], task["is_done"], task["claim_ids"]) for task in company.tasks] == [
        ("Night mode", True, [told["claim_id"]]),
        ("Dark theme", False, []),
    ]
    assert company.bob.browser.get("/board").text.count('"badge good">Done<') == 1


@on_both_databases
def test_erased_memory_leaves_an_earlier_database_too_or_the_outbox_says_why_not(company, notion):
    def erase(entry_id):
        ok(company.admin.delete(f"/api/board/memory/{entry_id}", params=ON_BOARD))

    ok(company.connect_notion())
    first, second = company.decide("Prices are in cents."), company.decide("Days are in UTC.")
    company.drain()
    notion.databases.append(new := Database("New", {"Name": "title"}))
    ok(company.connect_notion(decisions_database=new.link))

    erase(first)
    company.drain()
    assert [row["Text"] for row in notion.decisions.rows()] == ["Days are in UTC."]
    assert "cents" not in str(notion.decisions.pages)

    notion.databases.remove(notion.decisions)
    erase(company.decide("The old database never had this."))
    company.drain()
    erase(second)
    assert "may remain in an earlier" in eventually(lambda: company.state["outbox"][0]["error"])
