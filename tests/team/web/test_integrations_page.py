import re

import pytest
from playwright.sync_api import expect

from rig.browser import PHONE
from rig.integrations import Company, ok

pytestmark = pytest.mark.needs("chromium")

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_administrator_sets_up_both_services_and_sees_what_fails(shared_servers, tmp_path, tabs):
    with Company(shared_servers("sqlite"), tmp_path) as company:
        company.notion.tasks.title = MARKUP
        company.notion.tasks.add_task(f"Dark theme {MARKUP}", "In progress")
        page = tabs.signed_in(company.ann)
        page.get_by_role("link", name="Integrations").click()

        page.get_by_label("GitHub token").fill("a-token-that-is-wrong")
        page.get_by_role("button", name="Connect GitHub").click()
        expect(page.get_by_role("alert")).to_contain_text("Bad credentials")
        page.get_by_label("GitHub token").fill(company.github.token)
        page.get_by_role("button", name="Connect GitHub").click()
        expect(page.locator("#made")).to_be_focused()
        page.get_by_label("Repository").fill("https://github.com/acme/shop")
        page.get_by_role("button", name="Link the repository").click()
        expect(page.get_by_role("link", name="acme/shop")).to_be_visible()
        url, secret = page.locator("#webhook code").all_inner_texts()
        company.webhook = {"webhook_url": url, "webhook_secret": secret}
        ok(company.deliver({}, kind="ping"))
        page.get_by_label("Notion token").fill(company.notion.token)
        page.get_by_label("Tasks database").fill(company.notion.tasks.link)
        page.get_by_role("button", name="Connect Notion").click()
        expect(page.locator("#tasks-database")).to_contain_text(MARKUP)
        page.get_by_label("Decisions database").fill(company.notion.decisions.link)
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#decisions-database")).to_be_visible()
        company.wait_for_poll("notion")
        company.hand_off(company.declare("unpushed-" + "w" * 200, task_ref="TASK-1"))

        page.reload()
        expect(page.locator("#github-state")).to_contain_text("working")
        expect(page.locator("#outbox")).to_contain_text("Push the branch")
        company.github.interrupt("GET", "/acme/shop", 404, "Not Found", times=9)
        page.locator("#github").get_by_role("button", name="Sync now").click()
        expect(page.locator("#github-state")).to_contain_text(
            re.compile("failing.*Not Found", re.S)
        )
        for hidden in (secret, company.github.token, company.notion.token):
            assert hidden not in page.content()
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        page.get_by_role("button", name="Discard").click()
        expect(page.locator("#outbox")).to_contain_text("Nothing is waiting")
        page.get_by_role("button", name="New secret").click()
        expect(page.locator("#made")).to_be_visible()
        assert company.deliver({}, kind="ping").status_code == 401

        board = tabs.signed_in(company.bob)
        expect(board.locator("#tasks")).to_contain_text(f"TASK-1 Dark theme {MARKUP}")
        expect(board.get_by_role("link", name="Integrations")).to_have_count(0)

        page.get_by_role("button", name="Unlink").click()
        expect(page.get_by_role("link", name="acme/shop")).to_have_count(0)
        for service in ("notion", "github"):
            page.locator(f"#{service}").get_by_role("button", name="Disconnect").click()
            expect(page.locator(f"#{service}-state")).to_have_count(0)
        assert company.state == {"github": None, "notion": None, "outbox": []}
