"""Every route and tool, against every kind of caller. A new route needs a row here."""

import re
from dataclasses import dataclass, field

import pytest

from quorum.team import app
from quorum.team.api import mcp_endpoint
from rig.plans import DONE, THEME
from rig.team import MCP_HEADERS, REPOSITORY, tool_call, tool_result
from rig.team_cast import CANARY, Cast

KEYS = {"viewer's key", "member's key", "admin's key"}
PEOPLE = {"viewer", "member", "admin"}
UNKNOWN = {"nobody", "revoked key", "removed member"}
OUTSIDERS = {"outsider", "outsider's key"}

READERS = KEYS | PEOPLE
WRITERS = READERS - {"viewer", "viewer's key"}
RULERS = {"member", "admin"}
ADMINS = {"admin"}
ANYONE = READERS | UNKNOWN | OUTSIDERS


@dataclass
class Row:
    """In the path and in the values, `{name}` is what the `Cast`'s method of that name makes."""

    allowed: set
    json: dict | None = None
    form: dict | None = None
    path: str | None = None
    """This stands for a route whose parameter has no method of its name."""
    status: int | None = None
    """Those who are allowed get this, where it is not a success."""
    is_personal: bool = False
    """The route is about the caller, whatever organisation is named."""
    query: dict = field(default_factory=dict)


NOTE = {"content": "A note {unique}", "type": "decision"}
ROUTES = {
    "GET /": Row(ANYONE),
    "GET /health": Row(ANYONE),
    # The test's server is on loopback. test_operator.py has a public one.
    "GET /metrics": Row(ANYONE),
    "GET /docs": Row(ANYONE),
    "GET /openapi.json": Row(ANYONE),
    "GET /static/{version}/{name}": Row(ANYONE, path="/static/1/app.css"),
    # Signing in. The link is the proof, whoever sends it.
    "GET /sign-in": Row(ANYONE),
    "POST /sign-in": Row(ANYONE, form={"email": "a@example.com"}, status=400),
    "GET /sign-in/github": Row(ANYONE, status=404),
    "GET /sign-in/github/callback": Row(ANYONE, status=400),
    "GET /sign-in/{token}": Row(ANYONE, path="/sign-in/{link}"),
    "POST /sign-in/{token}": Row(ANYONE, path="/sign-in/{link}"),
    "GET /setup/{token}": Row(ANYONE, path="/setup/{link}", status=410),
    "POST /setup/{token}": Row(
        ANYONE,
        path="/setup/{link}",
        form={"email": "a@example.com", "organisation": "A"},
        status=410,
    ),
    "GET /invite/{token}": Row(ANYONE, path="/invite/{link}", status=410),
    "POST /invite/{token}": Row(ANYONE, path="/invite/{link}", status=410),
    "POST /sign-out": Row(ANYONE),
    "GET /left": Row(ANYONE),
    # A person's organisations and keys.
    "GET /api/me": Row(READERS),
    "GET /api/organisations": Row(PEOPLE, is_personal=True),
    "GET /organisations": Row(PEOPLE, is_personal=True),
    "POST /api/organisations": Row(set(), json={"name": "{unique}"}),
    "POST /organisations": Row(set(), form={"name": "{unique}"}),
    "POST /organisations/current": Row(PEOPLE, form={"org": "{org}"}),
    "GET /api/me/api-keys": Row(PEOPLE),
    "GET /settings": Row(PEOPLE),
    "POST /api/me/api-keys": Row(PEOPLE),
    "POST /settings": Row(PEOPLE),
    "DELETE /api/me/api-keys/{key_id}": Row(PEOPLE),
    "POST /settings/keys/{key_id}/revocation": Row(PEOPLE),
    # Members, invites and domains.
    "GET /api/members": Row(READERS),
    "GET /members": Row(READERS),
    "PATCH /api/members/{member_id}": Row(ADMINS, json={"role": "viewer"}),
    "POST /members/{member_id}/role": Row(ADMINS, form={"role": "viewer"}),
    "DELETE /api/members/{member_id}": Row(ADMINS),
    "POST /members/{member_id}/removal": Row(ADMINS),
    "GET /api/invites": Row(ADMINS),
    "POST /api/invites": Row(ADMINS, json={}),
    "POST /members": Row(ADMINS, form={"role": "member"}),
    "DELETE /api/invites/{invite_id}": Row(ADMINS),
    "POST /members/invites/{invite_id}/revocation": Row(ADMINS),
    "GET /api/domains": Row(ADMINS),
    "POST /api/domains": Row(ADMINS, json={"name": "{unique}.example.com"}),
    "POST /members/domains": Row(ADMINS, form={"name": "{unique}.example.com", "role": "member"}),
    "POST /api/domains/{name}/proof": Row(ADMINS),
    "POST /members/domains/{name}/proof": Row(ADMINS),
    "DELETE /api/domains/{name}": Row(ADMINS),
    "POST /members/domains/{name}/removal": Row(ADMINS),
    # Reading a board.
    "GET /api/boards": Row(READERS),
    "GET /api/board": Row(READERS),
    "GET /api/board/events": Row(READERS),
    "GET /api/board/rulings": Row(READERS),
    "GET /api/board/memory": Row(READERS, query={"question": "invoices"}),
    "GET /api/board/memory/{entry_id}": Row(READERS),
    "GET /board/memory/{entry_id}": Row(READERS),
    "GET /api/board/plans/{claim_id}": Row(READERS),
    "GET /api/board/clashes/{clash_id}": Row(READERS),
    "GET /board": Row(READERS, query={"q": "invoices"}),
    "GET /board/plans/{claim_id}": Row(READERS),
    "GET /board/clashes/{clash_id}": Row(READERS),
    "GET /board/stream": Row(READERS),
    "GET /board/first/stream": Row(READERS),
    # Changing a board. test_calls.py has each of the calls' names.
    "POST /api/calls/{name}": Row(
        WRITERS,
        path="/api/calls/withdraw",
        json={"repository": REPOSITORY, "arguments": {"claim_id": "{claim_id}"}},
    ),
    "POST /api/board/plans/{claim_id}/withdrawal": Row(WRITERS),
    "POST /board/plans/{claim_id}/withdrawal": Row(WRITERS),
    "POST /api/board/plans/{claim_id}/merge": Row(WRITERS),
    "POST /api/board/memory": Row(WRITERS, json=NOTE),
    "POST /board/memory": Row(WRITERS, form=NOTE),
    "PUT /api/board/memory/{entry_id}": Row(RULERS, json=NOTE),
    "POST /board/memory/{entry_id}/text": Row(RULERS, form=NOTE),
    "DELETE /api/board/memory/{entry_id}": Row(RULERS),
    "POST /board/memory/{entry_id}/deletion": Row(RULERS),
    "POST /api/board/memory/{entry_id}/restoration": Row(RULERS),
    "POST /board/memory/{entry_id}/restoration": Row(RULERS),
    # The board is not empty. test_boards.py removes one.
    "DELETE /api/board": Row(ADMINS, status=409),
    "POST /board/removal": Row(ADMINS, status=409),
    "POST /api/board/clashes/{clash_id}/ruling": Row(RULERS, json={"for": "first"}),
    "POST /board/clashes/{clash_id}/ruling": Row(RULERS, form={"for": "first"}),
    "POST /api/board/rulings": Row(RULERS, json={"always": "{unique}", "concepts": ["rules"]}),
    "POST /board/rulings": Row(RULERS, form={"always": "{unique}", "concepts": "rules"}),
    "DELETE /api/board/rulings/{ruling_id}": Row(RULERS),
    "POST /board/rulings/{ruling_id}/retraction": Row(RULERS),
    # GitHub and Notion, which are connected for these rows.
    "GET /api/board/tasks": Row(READERS),
    "GET /api/integrations": Row(ADMINS),
    "GET /integrations": Row(ADMINS),
    "PUT /api/integrations/github": Row(ADMINS, json={"token": "{github_token}"}),
    "POST /integrations": Row(ADMINS, form={"renew": "1"}),
    "POST /api/integrations/github/webhook-secret": Row(ADMINS),
    "POST /api/integrations/github/repositories": Row(ADMINS, json={"repository": REPOSITORY}),
    "POST /integrations/github/repositories": Row(ADMINS, form={"repository": REPOSITORY}),
    "DELETE /api/integrations/github/repositories": Row(ADMINS),
    "POST /integrations/github/repositories/removal": Row(ADMINS),
    "PUT /api/integrations/notion": Row(ADMINS, json={"tasks_database": "{database}"}),
    "POST /integrations/notion": Row(ADMINS, form={"tasks": "{database}"}),
    "POST /api/integrations/{service}/sync": Row(ADMINS),
    "POST /integrations/{service}/sync": Row(ADMINS),
    "DELETE /api/integrations/github": Row(ADMINS),
    "DELETE /api/integrations/notion": Row(ADMINS),
    "POST /integrations/{service}/removal": Row(ADMINS),
    "DELETE /api/integrations/outbox/{entry_id}": Row(
        ADMINS, path="/api/integrations/outbox/{outbox_id}"
    ),
    "POST /integrations/outbox/{entry_id}/removal": Row(
        ADMINS, path="/integrations/outbox/{outbox_id}/removal"
    ),
    # No key or sign-in takes the place of the signature.
    "POST /api/webhooks/github/{hook_id}": Row(ANYONE, json={}, status=401),
}
MCP_ROUTES = {"POST /mcp", "POST /mcp/"}
AGENT = {"agent_name": "claude"}
TOOLS = {
    "get_status": Row(KEYS, {}),
    "query_memory": Row(KEYS, {"question": "invoices"}),
    "check_verdict": Row(KEYS, AGENT | {"clash_id": "{clash_id}"}),
    "declare_intent": Row(KEYS & WRITERS, AGENT | THEME | {"plan_text": "Send invoices"}),
    "write_memory": Row(KEYS & WRITERS, AGENT | NOTE),
    "report_usage": Row(KEYS & WRITERS, AGENT | {"tokens": 1, "kind": "tests"}),
    "file_handoff": Row(KEYS & WRITERS, DONE | {"claim_id": "{claim_id}"}),
    "withdraw_claim": Row(KEYS & WRITERS, {"claim_id": "{claim_id}"}),
}


@pytest.fixture(scope="module")
def cast(shared_servers, tmp_path_factory):
    """One database is enough, since the same code decides who may call on both."""
    with Cast(shared_servers("sqlite"), tmp_path_factory.mktemp("cast")) as cast:
        yield cast


def test_the_tables_have_every_route_and_tool():
    routes = [route for router in app.ROUTERS for route in router.routes]
    routes += [route for route in app.create_app().routes if hasattr(route, "methods")]

    served = {f"{method} {route.path}" for route in routes for method in route.methods - {"HEAD"}}

    assert served == ROUTES.keys() | MCP_ROUTES
    assert TOOLS.keys() == mcp_endpoint.TOOLS.keys()


def request_for(cast, route, caller):
    row, (method, path) = ROUTES[route], route.split()
    parts = {"path": row.path or path, "json": row.json, "data": row.form}
    query = {"repository": REPOSITORY, "org": cast.slug} | row.query
    return {"method": method, "params": query} | cast.filled(parts, caller)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_serves_only_those_whom_it_is_for(cast, route):
    if re.search("integrations|webhooks|tasks", route):
        cast.connect()
    else:
        cast.disconnect()
    row, asked = ROUTES[route], request_for(cast, route, "admin")
    before = cast.stored()

    for caller in sorted(ANYONE - row.allowed - ({"outsider"} if row.is_personal else set())):
        reply, said = cast.send(caller, **asked)
        assert reply.status_code == (401 if caller in UNKNOWN else 403), (caller, said)
        assert caller in READERS or CANARY not in said.lower(), caller
    if asked["method"] != "GET":
        for foreign in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "same-site"}):
            reply, said = cast.send("admin", headers=foreign, **asked)
            assert (reply.status_code, "another site" in said) == (403, True)
    if row.allowed != ANYONE:
        # In their own organisation, an outsider's ids and searches must reach nothing of ours.
        theirs = asked | {"params": asked["params"] | {"org": cast.other}}
        for caller in sorted(OUTSIDERS):
            reply, said = cast.send(caller, **theirs)
            assert not re.search(f"{CANARY}|424,?242", said.lower()), caller
            if re.search(r"\{(\w+_id|name)\}", str((row.path or route, row.json))):
                assert reply.status_code in (403, 404), (caller, said)
    assert cast.stored() == before

    for caller in sorted(row.allowed):
        # The refusals have left what was made for the administrator as it was.
        is_unspent = asked["method"] == "GET" or caller == "admin"
        own = asked if is_unspent else request_for(cast, route, caller)
        reply, said = cast.send(caller, **own)
        expected = [row.status] if row.status else range(200, 304)
        assert reply.status_code in expected, (caller, said)
        assert caller in READERS or CANARY not in said.lower(), caller


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_serves_only_those_whom_it_is_for(cast, tool):
    row = TOOLS[tool]
    cast.disconnect()

    def call(caller, arguments, path="/mcp"):
        return cast.send(caller, "POST", path, MCP_HEADERS, content=tool_call(tool, **arguments))[0]

    arguments, before = cast.filled(row.json, "viewer"), cast.stored()
    for caller in sorted(UNKNOWN | PEOPLE | {"outsider"}):
        assert {call(caller, arguments, path).status_code for path in ("/mcp", "/mcp/")} == {401}
    for caller in KEYS - row.allowed:
        text, failed = tool_result(call(caller, arguments))
        assert (failed, text.startswith("A viewer can only read")) == (True, True)
    text, failed = tool_result(call("outsider's key", arguments))
    assert CANARY not in text
    assert failed == ("_id}" in str(row.json))
    assert cast.stored() == before

    for caller in sorted(row.allowed):
        text, failed = tool_result(call(caller, cast.filled(row.json, caller)))
        assert not failed, (caller, text)


def test_what_outsiders_must_not_see_is_there_for_members(cast):
    searched = ("/api/board", "/api/board/events", "/api/board/memory", "/api/members", "/board")

    for path in searched:
        said = cast.send("viewer", **request_for(cast, f"GET {path}", "viewer"))[1]
        assert CANARY in said
        assert path != "/api/board" or "424242" in said
