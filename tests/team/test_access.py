"""Every route and tool, against every kind of caller. A new route needs a row here."""

import re
import secrets
from dataclasses import dataclass, field

import pytest
from sqlalchemy import select

from quorum.plans.records import Actor
from quorum.plans.service import declaring, memory, rulings, status
from quorum.plans.stance import PlanStance
from quorum.store.tables.plans import plan_events
from quorum.team import app, boards, mcp_endpoint
from quorum.team.accounts import domains, invites, keys, links, members, operator, sessions
from quorum.team.database import tables
from rig.name_server import shared_name_server
from rig.plans import DONE, THEME, finish
from rig.team import DATABASES, MCP_HEADERS, REPOSITORY, tool_call, tool_result

# This is in every name and text of the organisation under test.
CANARY = "canary"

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
    "GET /static/{name}": Row(ANYONE, path="/static/app.css"),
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
    "POST /api/board/clashes/{clash_id}/ruling": Row(RULERS, json={"for": "first"}),
    "POST /board/clashes/{clash_id}/ruling": Row(RULERS, form={"for": "first"}),
    "POST /api/board/rulings": Row(RULERS, json={"always": "{unique}", "concepts": ["rules"]}),
    "POST /board/rulings": Row(RULERS, form={"always": "{unique}", "concepts": "rules"}),
    "DELETE /api/board/rulings/{ruling_id}": Row(RULERS),
    "POST /board/rulings/{ruling_id}/retraction": Row(RULERS),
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


class Cast:
    """Two organisations with a board of the same name, and the things that a row can name."""

    def __init__(self, server):
        self.server, self.team, self.client = server, server.team, server.client()
        self.slug, self.other = f"{CANARY}-{server.organisation()}", server.organisation()
        self.people = {role: self.person(role, self.slug, role) for role in sorted(PEOPLE)}
        self.admin = self.people["admin"]
        self.outsider = self.person("outsider", self.other, "admin")
        self.board = boards.connect(self.team, self.admin, REPOSITORY, create=True)
        boards.connect(self.team, self.outsider, REPOSITORY, create=True)
        self.headers = {"nobody": {}}
        for name, member in (self.people | {"outsider": self.outsider}).items():
            self.headers[f"{name}'s key"] = bearer(keys.create(self.team, member, "Key"))
        revoked = keys.create(self.team, self.admin, "Revoked")
        keys.revoke(self.team, self.admin, revoked.id)
        removed = self.person("removed", self.slug, "admin")
        self.headers |= {"revoked key": bearer(revoked), "removed member": self.sign_in(removed)}
        members.remove(self.team, self.admin, removed.person.id)
        for make in (self.clash_id, self.ruling_id, self.entry_id, self.invite_id, self.name):
            make(self.admin)
        self.board.as_agent(CANARY).call(status.report_usage, 424_242, CANARY)

    def person(self, name, org, role):
        email = operator.add_member(self.team, f"{name}@{org}.example.com", org, role).email
        with self.team.database.reading() as db:
            return members.matching(db, tables.people.c.email == email)[0]

    def sign_in(self, member):
        with self.team.database.writing("test") as db:
            return {"Cookie": f"quorum_session={sessions.start(db, member.person, None)}"}

    def send(self, caller, method, path, headers=None, **request):
        """A person is signed in afresh, since a row may have signed them out."""
        member = self.outsider if caller == "outsider" else self.people.get(caller)
        proof = self.sign_in(member) if member else self.headers[caller]
        self.client.cookies.clear()
        sent = proof | (headers or {"Origin": self.server.url})
        with self.client.stream(method, path, headers=sent, **request) as reply:
            if not (path.endswith("/stream") and reply.is_success):
                reply.read()
                return reply, f"{reply.text} {reply.headers}"
            return reply, next(reply.iter_lines())

    def filled(self, value, caller):
        """Make what the value names. It is the caller's own, if they are of the organisation."""
        if isinstance(value, dict):
            return {name: self.filled(each, caller) for name, each in value.items()}
        if not isinstance(value, str):
            return value
        owner = self.people.get(caller.removesuffix("'s key"), self.admin)
        return re.sub(r"\{(\w+)\}", lambda found: getattr(self, found[1])(owner), value)

    def stored(self):
        """Return what the organisation has. Every change to a board is an event."""
        found = []
        with self.team.database.reading() as db:
            for table in tables.metadata.sorted_tables:
                if "organisation_id" in table.c and table.name not in ("sessions", "outbox"):
                    lasting = [c for c in table.c if c.primary_key or c.name in LASTING]
                    ours = table.c.organisation_id == self.admin.organisation.id
                    found.append(set(db.execute(select(*lasting).where(ours))))
            events = select(plan_events.c.number).filter_by(project=self.board.record.id)
            return found, set(db.scalars(events))

    def unique(self, _=None):
        return f"u{secrets.token_hex(6)}"

    def org(self, _):
        return self.slug

    def link(self, _):
        with self.team.database.writing("test") as db:
            return links.issue(self.team, db, "stranger@example.com", 60).rpartition("/")[2]

    def key_id(self, owner):
        return keys.create(self.team, owner, CANARY).id

    def member_id(self, _):
        return self.person(self.unique(), self.slug, "member").person.id

    def invite_id(self, _):
        return invites.create(self.team, self.admin, "member", f"{CANARY}@example.com").id

    def name(self, _):
        domain = domains.add(self.team, self.admin, f"{self.unique()}.{CANARY}.example.com")
        shared_name_server().records[domain.record_name] = domain.record_value
        return domain.name

    def claim_id(self, owner):
        return self._declare(owner, "claude", self.unique()).plan.id

    def clash_id(self, owner):
        self._declare(self.admin, "rival", concept := self.unique())
        return self._declare(owner, "claude", concept).clashes[0].id

    def entry_id(self, _):
        return self.board.call(
            memory.write, "decision", f"{CANARY} invoices {self.unique()}"
        ).entry.id

    def ruling_id(self, _):
        text = f"{CANARY} invoices {self.unique()}"
        return self.board.call(rulings.rule_always, text, ["invoices"], "").ruling.id

    def _declare(self, owner, agent, concept):
        """A viewer may have declared a plan while they were a member."""
        stance = PlanStance(concepts=[concept], auth_check=f"{CANARY} {agent}")
        intent = declaring.Intent(f"{CANARY} invoices {concept}", stance)
        board, actor = (
            boards.open_board(self.team, self.board.record),
            Actor(agent, owner.person.email),
        )
        return finish(declaring.declare, board, actor, intent, declaring.Origin())


LASTING = ("role", "removed_at", "proved_at")


def bearer(made):
    return {"Authorization": f"Bearer {made.key}"}


@pytest.fixture(scope="module", params=DATABASES)
def cast(request, shared_servers):
    return Cast(shared_servers(request.param))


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
    row, request = ROUTES[route], request_for(cast, route, "admin")
    before = cast.stored()

    for caller in sorted(ANYONE - row.allowed - ({"outsider"} if row.is_personal else set())):
        reply, said = cast.send(caller, **request)
        assert reply.status_code == (401 if caller in UNKNOWN else 403), (caller, said)
        assert caller in READERS or CANARY not in said.lower(), caller
    if request["method"] != "GET":
        for foreign in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "same-site"}):
            reply, said = cast.send("admin", headers=foreign, **request)
            assert (reply.status_code, "another site" in said) == (403, True)
    if row.allowed != ANYONE:
        # In their own organisation, an outsider's ids and searches must reach nothing of ours.
        theirs = request | {"params": request["params"] | {"org": cast.other}}
        for caller in sorted(OUTSIDERS):
            reply, said = cast.send(caller, **theirs)
            assert not re.search(f"{CANARY}|424,?242", said.lower()), caller
            if re.search(r"\{(\w+_id|name)\}", str((row.path or route, row.json))):
                assert reply.status_code in (403, 404), (caller, said)
    assert cast.stored() == before

    for caller in sorted(row.allowed):
        own = request if request["method"] == "GET" else request_for(cast, route, caller)
        reply, said = cast.send(caller, **own)
        assert reply.status_code in ([row.status] if row.status else range(200, 304)), (
            caller,
            said,
        )
        assert caller in READERS or CANARY not in said.lower(), caller


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_serves_only_those_whom_it_is_for(cast, tool):
    row = TOOLS[tool]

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
