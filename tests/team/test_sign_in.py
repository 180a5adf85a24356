import base64
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from quorum.team.accounts import operator
from quorum.team.database import tables
from quorum.team.settings import TeamSettings
from rig.team import DATABASES, STRICTEST, TeamServer, path_of
from rig.user import eventually


class GitHubAccounts(BaseHTTPRequestHandler):
    """Trades a code, once, for the account that the test granted it. Each page has one address."""

    def do_POST(self):
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        digest = hashlib.sha256(sent["code_verifier"].encode()).digest()
        proof = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
        is_right = self.server.challenges.pop(sent["code"], None) == proof
        if is_right and sent["client_secret"] == "dummy":
            return self.reply({"access_token": sent["code"], "token_type": "bearer"})
        return self.reply({"error": "bad_verification_code"})

    def do_GET(self):
        number, emails = self.server.accounts[self.headers["Authorization"].split()[1]]
        if self.path == "/user":
            return self.reply({"id": number})
        page = int(dict(parse_qsl(urlsplit(self.path).query))["page"])
        listed = [{"email": email, "verified": verified} for email, verified in emails.items()]
        return self.reply(listed[page - 1 : page], '</more>; rel="next"' if listed[page:] else "")

    def reply(self, body, link=""):
        self.send_response(200)
        self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHubAccounts) as hub:
        hub.challenges, hub.accounts = {}, {}
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, mailbox, hub):
    github = f"http://127.0.0.1:{hub.server_port}"
    settings = {
        **mailbox.settings,
        "sign_in_mails_per_hour": 4,
        "github_url": github,
        "github_api_url": github,
        "github_client_id": "ours",
        "github_client_secret": "dummy",
    }
    with TeamServer(tmp_path_factory.mktemp("sign-in"), STRICTEST, **settings) as server:
        yield server


@pytest.fixture
def by_mail(server, mailbox):
    def sign_in(address, **form):
        browser, before = server.client(), len(mailbox.links(address))
        assert browser.post("/sign-in", data={"email": address} | form).status_code == 303
        link = eventually(lambda: mailbox.links(address)[before:])[0]
        return browser, browser.post(path_of(link))

    return sign_in


@pytest.fixture
def by_github(server, hub):
    def sign_in(number, emails, at=server, next="/board", **changed):
        browser = at.client()
        begun = browser.get("/sign-in/github", params={"next": next})
        asked = dict(parse_qsl(urlsplit(begun.headers["location"]).query))
        assert asked["redirect_uri"] == f"{at.url}/sign-in/github/callback"
        code = f"code{len(hub.accounts)}"
        hub.challenges[code], hub.accounts[code] = asked["code_challenge"], (number, emails)
        answer = {"code": code, "state": asked["state"]} | changed
        return browser, browser.get("/sign-in/github/callback", params=answer)

    return sign_in


@pytest.mark.parametrize("database", DATABASES)
def test_a_link_is_spent_only_by_a_post_and_only_once(shared_servers, database):
    server = shared_servers(database)
    ann = server.person("ann", server.organisation())
    link, scanner = path_of(ann.sign_in_url()), server.client()
    browsers = [server.client() for _ in range(6)]

    for method in ("GET", "HEAD", "OPTIONS"):
        assert "set-cookie" not in scanner.request(method, link).headers
    with ThreadPoolExecutor(len(browsers)) as pool:
        replies = list(pool.map(lambda browser: browser.post(link), browsers))

    assert sorted(reply.status_code for reply in replies) == [303] + [410] * 5
    assert sorted(each.get("/api/me").status_code for each in browsers) == [200] + [401] * 5
    [cookie] = filter(None, (reply.headers.get("set-cookie") for reply in replies))
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie


def test_a_link_and_a_sign_in_expire(server, org):
    ann = server.person("ann", org)
    link, ours = path_of(ann.sign_in_url()), ann.member.organisation.id
    assert ann.browser.get("/api/me").status_code == 200

    with server.team.database.writing("test") as db:
        for table in (tables.sign_in_links, tables.sessions):
            db.execute(table.update().filter_by(organisation_id=ours).values(expires_at=1))

    assert server.client().post(link).status_code == 410
    assert ann.browser.get("/api/me").status_code == 401


def test_signing_out_ends_the_session_on_the_server(server, org):
    ann, copy = server.person("ann", org), server.client()
    copy.cookies = ann.browser.cookies
    assert copy.get("/api/me").status_code == 200

    ann.browser.post("/sign-out")

    assert copy.get("/api/me").status_code == 401


def test_mail_goes_to_a_member_and_a_stranger_gets_only_the_same_reply(server, org, mailbox):
    ann, stranger = server.person("ann", org), f"stranger@{org}.example.com"
    browser = server.client(Host="elsewhere.example")

    replies = [browser.post("/sign-in", data={"email": e}) for e in (stranger, ann.email.upper())]

    assert len({(each.status_code, each.headers["location"]) for each in replies}) == 1
    [link] = eventually(lambda: mailbox.links(ann.email))
    assert link.startswith(f"{server.url}/sign-in/")
    assert mailbox.links(stranger) == []


@pytest.mark.parametrize(
    ("asked", "reached"),
    [("/settings?a=1", "/settings?a=1"), ("//other.example", "/board"), ("/\\other", "/board")],
)
def test_an_emailed_link_leads_only_to_a_page_of_the_server(server, org, by_mail, asked, reached):
    ann = server.person("ann", org)

    browser, reply = by_mail(ann.email, next=asked)

    assert reply.headers["location"] == reached
    assert browser.get("/api/me").json()["email"] == ann.email


def test_mail_to_one_address_is_limited(server, org):
    def ask(name):
        return server.client().post("/sign-in", data={"email": f"{name}@{org}.example.com"})

    *allowed, refused = (ask("ann") for _ in range(5))

    assert [reply.status_code for reply in allowed] == [303] * 4
    assert (refused.status_code, int(refused.headers["retry-after"]) > 3000) == (429, True)
    assert "Over 4 sign-in links" in refused.text
    assert ask("bob").status_code == 303


def test_a_domain_admits_its_own_addresses_and_a_removed_member_stays_removed(
    server, org, by_mail, by_github
):
    admin, address = server.person("admin", org, "admin"), f"ann@{org}.example.org"
    operator.add_domain(server.team, f"{org}.example.org", org, "viewer")

    browser, _ = by_mail(address)
    assert browser.get("/api/me").json()["role"] == "viewer"
    assert admin.browser.delete(f"/api/members/{admin.id_of(address)}").status_code == 204

    assert by_mail(address)[0].get("/api/me").status_code == 403
    others = (
        *(address.replace("@", f"{mark}example.net@") for mark in "+%!"),
        f"bob@sub.{org}.example.org",
        f"bob@x{org}.example.org",
    )
    for number, other in enumerate((address, *others), 100):
        assert by_github(number, {other: True})[0].get("/api/me").status_code == 403, other


def test_an_address_that_mail_would_read_as_another_is_refused(server, org):
    server.person("admin", org, "admin")
    operator.add_domain(server.team, f"{org}.example.org", org, "member")

    def ask(name):
        return server.client().post("/sign-in", data={"email": f"{name}@{org}.example.org"})

    assert ask("=?utf-8?q?ann?=").status_code == 400
    assert ask("ann.o'neil").status_code == 303


def test_github_leads_to_the_organisation_asked_for_if_its_domain_admits(server, org, by_github):
    server.person("admin", org, "admin")
    operator.add_domain(server.team, f"{org}.example.org", org, "member")
    home = server.person("ann", server.organisation())
    account = 30, {home.email: True, f"ann@{org}.example.org": True}

    assert by_github(*account)[0].get("/api/me").json()["org"] == home.org
    assert by_github(*account, next=f"/board?org={org}")[0].get("/api/me").json()["org"] == org


def test_github_signs_in_by_a_verified_address_and_later_by_the_accounts_number(
    server, org, by_github
):
    ann = server.person("ann", org)

    unverified, _ = by_github(1, {f"me@{org}.example.net": True, ann.email: False})
    verified, reply = by_github(2, {f"home@{org}.example.net": True, ann.email: True})
    renamed, _ = by_github(2, {})
    _, taken = by_github(3, {ann.email: True})

    assert unverified.get("/api/me").status_code == 403
    assert reply.headers["location"] == "/board"
    assert verified.get("/api/me").json()["email"] == ann.email
    assert renamed.get("/api/me").json()["email"] == ann.email
    assert "another GitHub account" in taken.text
    assert "no verified email" in by_github(4, {ann.email: False})[1].text


@pytest.mark.parametrize("is_invited_first", [True, False])
def test_github_leads_an_invited_person_to_the_team(server, org, by_github, is_invited_first):
    admin, work = server.person("admin", org, "admin"), f"ann@{org}.example.com"
    account = 10 + is_invited_first, {(home := f"ann@{org}.example.net"): True, work: True}
    if not is_invited_first:
        by_github(*account)
    link = admin.browser.post("/api/invites", json={"email": work}).json()["url"]

    browser, _ = by_github(*account)
    assert "An invite for your address is waiting" in browser.get("/organisations").text
    browser.post(path_of(link))

    assert by_github(*account)[0].get("/api/me").json()["org"] == org
    club = server.person(home, server.organisation()).org
    assert by_github(*account, next=f"/board?org={club}")[0].get("/api/me").json()["org"] == club
    assert by_github(*account)[0].get("/api/me").json()["org"] == org


def test_the_operator_can_trust_the_addresses_of_their_own_github_only(tmp_path, hub, by_github):
    github = f"http://127.0.0.1:{hub.server_port}"
    settings = {"github_client_id": "ours", "github_client_secret": "dummy"}
    settings |= {"github_trust_emails": True, "github_url": github, "github_api_url": github}

    with TeamServer(tmp_path, **settings) as trusting:
        ann = trusting.person("ann", "acme")
        assert by_github(20, {ann.email: False}, trusting)[0].get("/api/me").status_code == 200

    assert "GITHUB_TRUST_EMAILS" in by_github(20, {ann.email: False})[1].text
    with pytest.raises(ValueError, match="is for GitHub Enterprise Server"):
        TeamSettings(github_trust_emails=True)


@pytest.mark.parametrize(
    "changed", [{"state": "other"}, {"state": "é"}, {"code": "x"}, {"code": ""}]
)
def test_a_return_from_github_that_does_not_fit_signs_nobody_in(server, org, by_github, changed):
    ann = server.person("ann", org)

    browser, reply = by_github(5, {ann.email: True}, **changed)

    assert reply.status_code == 400
    assert browser.get("/api/me").status_code == 401
