"""Sign-in mail, through a real SMTP server that demands STARTTLS and a login."""

import pytest
from playwright.sync_api import expect

from rig import mail
from rig.team import TeamServer
from rig.user import eventually

pytestmark = pytest.mark.needs("chromium", "openssl")


def ask(page, email):
    page.get_by_label("Email address").fill(email)
    page.get_by_role("button", name="Email me a link").click()


def test_mail_that_fails_is_told_of_until_some_arrives(tmp_path, tabs):
    files = mail.certificate(tmp_path)
    with mail.receiving(files) as box:
        server = TeamServer(tmp_path, **box.settings)
        server.operator.env["SSL_CERT_FILE"] = str(files[0])
        with server:
            admin, ann = server.person("admin", "acme", "admin"), server.person("ann", "acme")
            page = tabs.open(f"{server.url}/settings")

            box.password = "changed"
            for email in (ann.email, "stranger@example.com"):
                refused = server.client().post("/sign-in", data={"email": email})
                assert (refused.status_code, "server's login" in refused.text) == (503, True)
            ask(page, ann.email)
            expect(page.get_by_role("alert")).to_contain_text("No link was sent")

            box.password, box.is_full = "dummy", True
            for email in (server.person("gone", "acme").email, "gone@example.com"):
                refused = server.client().post("/sign-in", data={"email": email})
                assert (refused.status_code, "refused the mail" in refused.text) == (503, True)
            ask(page, ann.email)
            eventually(lambda: "refused the mail" in admin.browser.get("/board").text)
            assert "mail is failing" in (seen := admin.browser.get("/board").text)
            assert ann.email not in seen
            # Only a known address gets this far, so the page would tell a stranger who is a member.
            page.goto(f"{server.url}/sign-in?sent=1&next=/settings")
            expect(page.locator("h1")).to_have_text("Check your mail")
            expect(page.locator("body")).not_to_contain_text("failing")
            assert "mail is failing" not in ann.browser.get("/board").text

            box.is_full = False
            page.get_by_role("link", name="try another address").click()
            ask(page, ann.email)
            expect(page.locator("h1")).to_have_text("Check your mail")
            page.goto(eventually(lambda: box.links(ann.email))[0])
            page.get_by_role("button", name="Sign in").click()
            expect(page.locator("h1")).to_have_text("Your keys")
            assert "mail is failing" not in admin.browser.get("/board").text
