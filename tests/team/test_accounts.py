from dataclasses import replace

import pytest

from quorum.team.accounts import domains, invites, links, members, operator
from quorum.team.database import tables
from quorum.team.errors import NotAllowed
from rig.name_server import shared_name_server
from rig.team import REPOSITORY, STRICTEST, TeamServer, on_both_databases, path_of, post_tool


def signed_in(server, email):
    """Return the browser of somebody who has proved this address."""
    with server.team.database.writing("test") as db:
        link = links.issue(server.team, db, email, 60)
    (browser := server.client()).post(path_of(link))
    return browser


def invite(admin, **body):
    return path_of(admin.browser.post("/api/invites", json=body).json()["url"])


def test_a_key_is_shown_once_stored_hashed_and_can_be_revoked(server, org):
    admin = server.person("admin", org, "admin")

    made = admin.browser.post("/api/me/api-keys").json()
    agent = server.client(Authorization=f"Bearer {made['key']}")

    assert made["key"].startswith("cqk_")
    me = {"email": admin.email, "org": org, "organisation": org}
    assert agent.get("/api/me").json() == me | {"role": "member"}
    assert admin.browser.get("/api/me").json() == me | {"role": "admin"}
    listed = admin.browser.get("/api/me/api-keys")
    assert listed.json()[-1]["last_used_at"]
    with server.team.database.reading() as db:
        stored = str([db.execute(t.select()).all() for t in tables.metadata.sorted_tables])
    for secret in (made["key"][4:], admin.browser.cookies["quorum_session"]):
        assert secret not in stored + listed.text
    assert admin.browser.delete(f"/api/me/api-keys/{made['id']}").status_code == 204
    assert "revoked" in post_tool(agent, "get_status").text


def test_a_key_expires_and_only_its_owner_revokes_it(server, org):
    ann, admin = server.person("ann", org), server.person("admin", org, "admin")
    made = ann.browser.post("/api/me/api-keys", json={"expires_in_days": 1}).json()
    agent = server.client(Authorization=f"Bearer {made['key']}")

    assert ann.browser.post("/api/me/api-keys", json={"expires": 1}).status_code == 422
    assert admin.browser.delete(f"/api/me/api-keys/{made['id']}").status_code == 404
    assert agent.get("/api/me").status_code == 200
    with server.team.database.writing("test") as db:
        a_day_on = tables.api_keys.c.expires_at - 24 * 3600
        db.execute(tables.api_keys.update().filter_by(id=made["id"]).values(expires_at=a_day_on))
    assert "has expired" in agent.get("/api/me").text


def test_a_new_role_holds_at_once_for_the_browser_and_the_key(server, org):
    ann, admin = server.person("ann", org), server.person("admin", org, "admin")
    ann.call("report_usage", agent_name="a", tokens=1, kind="tests")

    admin.browser.patch(f"/api/members/{admin.id_of(ann.email)}", json={"role": "viewer"})

    assert ann.browser.get("/api/me").json()["role"] == "viewer"
    assert "only read" in ann.refusal("report_usage", agent_name="a", tokens=1, kind="tests")


def test_the_only_administrator_cannot_step_down(server, org):
    admin = server.person("admin", org, "admin")
    own = f"/api/members/{admin.id_of(admin.email)}"

    assert admin.browser.delete(own).status_code == 409
    assert admin.browser.patch(own, json={"role": "member"}).status_code == 409
    server.person("second", org, "admin")
    assert admin.browser.patch(own, json={"role": "member"}).status_code == 204


@on_both_databases
def test_removal_ends_keys_sign_ins_links_and_invites_for_good(server, org):
    ann, admin = server.person("ann", org, "admin"), server.person("admin", org, "admin")
    link, her_invite = path_of(ann.sign_in_url()), invite(ann, email="friend@example.com")

    assert admin.browser.delete(f"/api/members/{admin.id_of(ann.email)}").status_code == 204

    assert [each.get("/api/me").status_code for each in (ann.browser, ann.agent)] == [401, 401]
    assert [server.client().post(path).status_code for path in (link, her_invite)] == [410, 410]
    again = signed_in(server, ann.email)
    assert "have been removed" in again.post(invite(admin)).text
    assert again.post(invite(admin, email=ann.email)).status_code == 303
    assert [each.get("/api/me").status_code for each in (again, ann.agent)] == [200, 401]


@pytest.mark.parametrize("method", ["DELETE", "PATCH"])
def test_a_request_that_began_before_an_administrator_lost_the_role_is_refused(server, org, method):
    ann, admin = server.person("ann", org, "admin"), server.person("admin", org, "admin")
    as_she_was, bob = replace(ann.member, key_id=None), server.person("bob", org).member.person
    invites.create(server.team, as_she_was, "admin")

    admin.browser.request(method, f"/api/members/{admin.id_of(ann.email)}", json={"role": "member"})

    for change, *arguments in (
        (invites.create, "admin", "friend@example.com"),
        (members.set_role, bob.id, "admin"),
        (members.remove, bob.id),
        (domains.add, "example.com"),
    ):
        with pytest.raises(NotAllowed):
            change(server.team, as_she_was, *arguments)


def test_removal_from_one_organisation_leaves_a_person_in_another(server, org):
    ann, admin = server.person("ann", org), server.person("admin", org, "admin")
    elsewhere = server.person(ann.email, server.organisation())
    assert elsewhere.browser.get("/api/me", params={"org": org}).status_code == 200
    assert elsewhere.agent.get("/api/me", params={"org": org}).status_code == 403

    admin.browser.delete(f"/api/members/{admin.id_of(ann.email)}")

    assert elsewhere.browser.get("/api/me", params={"org": org}).status_code == 403
    for client in (ann.browser, elsewhere.browser, elsewhere.agent):
        assert client.get("/api/me").json()["org"] == elsewhere.org


def test_an_invite_is_spent_only_by_a_post_and_only_once(server, org):
    admin = server.person("admin", org, "admin")
    link, bob = invite(admin, role="viewer"), signed_in(server, f"bob@{org}.example.com")

    bob.get(link)
    assert bob.get("/api/me").status_code == 403
    assert server.client().post(link).status_code == 401
    assert bob.post(link).status_code == 303

    assert bob.get("/api/me").json()["role"] == "viewer"
    assert signed_in(server, f"eve@{org}.example.com").post(link).status_code == 410
    assert admin.browser.get("/api/invites").json() == []


def test_a_revoked_invite_admits_nobody(server, org):
    admin = server.person("admin", org, "admin")
    link = invite(admin, email=f"bob@{org}.example.com")

    [listed] = admin.browser.get("/api/invites").json()
    admin.browser.delete(f"/api/invites/{listed['id']}")

    assert "url" not in listed
    refused = server.client().post(link)
    assert (refused.status_code, "has been revoked" in refused.text) == (410, True)


@on_both_databases
def test_an_open_invite_raises_the_role_that_a_domain_gave_and_lowers_none(server, org):
    admin = server.person("admin", org, "admin")
    operator.add_domain(server.team, f"{org}.example.org", org, "viewer")
    bob = signed_in(server, f"bob@{org}.example.org")

    for role in ("admin", "viewer"):
        link = invite(admin, role=role)
        assert admin.browser.post(link).status_code == 409
        assert bob.post(link).status_code == 303
        assert bob.get("/api/me").json()["role"] == "admin"

    assert admin.browser.get("/api/invites").json() == []
    assert "has been used" in bob.post(link).text


def test_an_unused_invite_is_no_way_to_become_somebody_who_has_joined_since(server, org):
    admin = server.person("admin", org, "admin")
    link = invite(admin, email=f"bob@{org}.example.com", role="viewer")
    bob = server.person("bob", org, "admin")

    assert server.client().post(link).status_code == 401
    assert bob.browser.post(link).status_code == 303


@on_both_databases
def test_proving_an_address_signs_out_whoever_took_it_by_an_invite(server, org):
    admin, address = server.person("admin", org, "admin"), f"bob@{org}.example.com"
    (other := server.client()).post(invite(admin, email=address))
    assert other.get("/api/me").json()["email"] == address

    laptop, phone = signed_in(server, address), signed_in(server, address)

    replies = [each.get("/api/me", params={"org": org}) for each in (other, laptop, phone)]
    assert [reply.status_code for reply in replies] == [401, 200, 200]


@on_both_databases
def test_nobody_lands_where_another_joined_as_their_address_until_they_choose_it(server, org):
    admin, address = server.person("admin", org, "admin"), f"bob@{org}.example.com"
    (impostor := server.client()).post(invite(admin, email=address))
    assert impostor.post("/organisations/current", data={"org": org}).status_code == 303
    admin.browser.patch(f"/api/members/{admin.id_of(address)}", json={"role": "admin"})
    bob = signed_in(server, address)

    asked = bob.get("/settings", headers={"Accept": "text/html"}, follow_redirects=True)

    assert "Choose it only if that was you" in asked.text
    assert f"org={org}" not in asked.text
    assert "an invite for your address" in bob.post("/api/me/api-keys").json()["error"]["cause"]
    own = server.person("admin", server.organisation(), "admin")
    bob.post(invite(own, email=address))
    assert signed_in(server, address).get("/api/me").json()["org"] == own.org
    bob.post("/organisations/current", data={"org": org})
    assert signed_in(server, address).get("/api/me").json()["org"] == org


@on_both_databases
def test_an_open_page_ends_with_its_invite_though_the_address_is_admitted_again(server, org):
    admin, other = (server.person("admin", o, "admin") for o in (org, server.organisation()))
    browser, address = server.client(), f"bob@{org}.example.com"
    admin.call("report_usage", agent_name="a", tokens=1, kind="tests")
    for each in (other, admin):
        browser.post(invite(each, email=address))

    with browser.stream("GET", "/board/stream", params={"repository": REPOSITORY}) as stream:
        messages = filter(None, stream.iter_lines())
        assert REPOSITORY in next(messages)
        admin.browser.delete(f"/api/members/{admin.id_of(address)}")
        server.client().post(invite(admin, email=address))
        admin.call("report_usage", agent_name="later", tokens=1, kind="tests")

        assert not any("later" in message for message in messages)


def test_a_sign_in_by_invite_passes_nothing_on_to_another_person(server, org):
    admin, other = (server.person("admin", o, "admin") for o in (org, server.organisation()))
    ann, browser = server.person("ann", org), server.client()
    browser.post(invite(admin, email=f"eve@{org}.example.com"))

    for each in (browser, signed_in(server, f"eve@{org}.example.com")):
        each.post(invite(other, email=ann.email))
        assert [place["org"] for place in each.get("/api/organisations").json()] == [other.org]
        other.browser.delete(f"/api/members/{other.id_of(ann.email)}")


def test_the_origin_check_is_for_cookies_and_not_for_keys(server, org):
    ann = server.person("ann", org)
    for client in (ann.agent, ann.browser):
        client.headers.update({"Sec-Fetch-Site": "none", "Origin": "app://editor"})

    assert ann.call("report_usage", agent_name="a", tokens=1, kind="tests")
    assert ann.browser.post("/api/me/api-keys").status_code == 403


def test_an_invite_to_somebodys_address_opens_none_of_their_other_organisations(server, org):
    ann, other = server.person("ann", org), server.person("admin", server.organisation(), "admin")
    browser = server.client()

    assert browser.post(invite(other, email=ann.email)).status_code == 303

    assert [each["org"] for each in browser.get("/api/organisations").json()] == [other.org]
    assert browser.post("/api/me/api-keys", params={"org": org}).status_code == 403


def test_organisations_are_closed_unless_the_operator_opens_them(server, org):
    admin = server.person("admin", org, "admin")

    refused = admin.browser.post("/api/organisations", json={"name": "Second"})

    assert refused.status_code == 403
    assert "operator" in refused.json()["error"]["remedy"]


def test_on_an_open_server_a_person_makes_an_organisation_and_proves_its_domain(tmp_path):
    records = shared_name_server().records
    with TeamServer(tmp_path, STRICTEST, open_organisations=True) as server:
        ann, proof = signed_in(server, "ann@example.com"), "/api/domains/example.com/proof"
        assert ann.post("/api/organisations", json={"name": "Acme Ltd"}).json()["role"] == "admin"
        assert ann.post("/api/organisations", json={"name": "acme ltd."}).status_code == 409

        claimed = ann.post("/api/domains", json={"name": " @Example.COM"}).json()
        records[claimed["record_name"]] = "code-quorum=somebody-elses"
        assert claimed["record_value"] in ann.post(proof).json()["error"]["cause"]
        assert signed_in(server, "bob@example.com").get("/api/me").status_code == 403

        records[claimed["record_name"]] = claimed["record_value"]
        assert ann.post(proof).json()["proved"]
        assert signed_in(server, "bob@example.com").get("/api/me").json()["org"] == "acme-ltd"

        assert ann.delete("/api/domains/example.com").status_code == 204
        assert signed_in(server, "eve@example.com").get("/api/me").status_code == 403
