"""Every kind of caller on a team server, and the things that a request can name."""

import re
import secrets
import time
from contextlib import ExitStack

from sqlalchemy import select

from quorum.plans.records import Actor
from quorum.plans.service import declaring, memory, rulings, status
from quorum.plans.stance import PlanStance
from quorum.store.tables.plans import plan_events
from quorum.team import boards
from quorum.team.accounts import domains, invites, keys, links, members, operator, sessions
from quorum.team.database import tables
from quorum.team.integrations import administration, overview
from rig.github import GitHub
from rig.name_server import shared_name_server
from rig.notion import Notion
from rig.plans import finish
from rig.services import shared_services
from rig.team import REPOSITORY
from rig.user import User

# This is in every name and text of the organisation under test.
CANARY = "canary"
# Other columns change with time alone.
_LASTING = ("role", "removed_at", "proved_at")


class Cast(ExitStack):
    """Two organisations with a board of the same name, and the things that a row can name."""

    def __init__(self, server, folder):
        super().__init__()
        self.server, self.team, self.client = server, server.team, server.client()
        self.slug, self.other = f"{CANARY}-{server.organisation()}", server.organisation()
        self.people = {
            role: self.person(role, self.slug, role) for role in ("admin", "member", "viewer")
        }
        self.admin = self.people["admin"]
        self.outsider = self.person("outsider", self.other, "admin")
        self.board = boards.connect(self.team, self.admin, REPOSITORY, create=True)
        boards.connect(self.team, self.outsider, REPOSITORY, create=True)
        self.headers, self._sign_ins = {"nobody": {}}, {}
        for name, member in (self.people | {"outsider": self.outsider}).items():
            self.headers[f"{name}'s key"] = _bearer(keys.create(self.team, member, "Key"))
        revoked = keys.create(self.team, self.admin, "Revoked")
        keys.revoke(self.team, self.admin, revoked.id)
        removed = self.person("removed", self.slug, "admin")
        self.headers |= {"revoked key": _bearer(revoked), "removed member": self.sign_in(removed)}
        members.remove(self.team, self.admin, removed.person.id)
        for make in (self.clash_id, self.ruling_id, self.entry_id, self.invite_id, self.name):
            make(self.admin)
        self.board.as_agent(CANARY).call(status.report_usage, 424_242, CANARY)
        self.github = self.enter_context(GitHub(User(folder, None)))
        self.github.token = self.unique()
        self.notion = shared_services().add(Notion())
        shared_services().add(self.github)
        self._was_connected = False
        self.callback(self.disconnect)

    def connect(self):
        """Connect GitHub and Notion, and link the repository, unless that still holds."""
        ours = self.team, self.admin
        state, self._was_connected = overview.overview(*ours), True
        if not state.github:
            finish(administration.connect_github, *ours, self.github.token)
        if not (state.github and REPOSITORY in state.github.repositories):
            finish(administration.link_repository, *ours, REPOSITORY)
        if not state.notion:
            finish(administration.connect_notion, *ours, self.notion.token, self.database(), "")

    def disconnect(self):
        if self._was_connected:
            for service in ("github", "notion"):
                self.send("admin", "DELETE", f"/api/integrations/{service}")
        self._was_connected = False

    def person(self, name, org, role):
        email = operator.add_member(self.team, f"{name}@{org}.example.com", org, role).email
        with self.team.database.reading() as db:
            return members.matching(db, tables.people.c.email == email)[0]

    def sign_in(self, member):
        if member.person not in self._sign_ins:
            with self.team.database.writing("test") as db:
                self._sign_ins[member.person] = sessions.start(db, member.person, None)
        return {"Cookie": f"quorum_session={self._sign_ins[member.person]}"}

    def note_reply(self, member, reply):
        """A reply that sets a cookie may have ended the member's sign-in."""
        if member and "set-cookie" in reply.headers:
            del self._sign_ins[member.person]

    def send(self, caller, method, path, headers=None, **request):
        member = self.outsider if caller == "outsider" else self.people.get(caller)
        proof = self.sign_in(member) if member else self.headers[caller]
        self.client.cookies.clear()
        sent = proof | (headers or {"Origin": self.server.url})
        with self.client.stream(method, path, headers=sent, **request) as reply:
            self.note_reply(member, reply)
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
                if "organisation_id" in table.c and table is not tables.sessions:
                    lasting = [c for c in table.c if c.primary_key or c.name in _LASTING]
                    ours = table.c.organisation_id == self.admin.organisation.id
                    found.append(set(db.execute(select(*lasting).where(ours))))
            linked = tables.repository_links.select().filter_by(board_id=self.board.record.id)
            found.append(bool(db.execute(linked).all()))
            events = select(plan_events.c.number).filter_by(project=self.board.record.id)
            return found, set(db.scalars(events))

    def unique(self, _=None):
        return f"u{secrets.token_hex(6)}"

    def org(self, _):
        return self.slug

    def service(self, _):
        return "github"

    def hook_id(self, _):
        return self.admin.organisation.id

    def github_token(self, _):
        return self.github.token

    def database(self, _=None):
        return self.notion.tasks.link

    def outbox_id(self, _):
        """Return an entry that is not due for an hour."""
        ours = {"organisation_id": self.admin.organisation.id, "board_id": self.board.record.id}
        about = {"service": "github", "subject": CANARY, "summary": CANARY, "record": "{}"}
        times = dict.fromkeys(("created_at", "due_at", "leased_until"), time.time() + 3600)
        row = {"id": self.unique(), "event": 1, "attempts": 0} | ours | about | times
        with self.team.database.writing("test") as db:
            db.execute(tables.outbox.insert().values(row))
        return row["id"]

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
        text = f"{CANARY} invoices {self.unique()}"
        return self.board.call(memory.write, "decision", text).entry.id

    def ruling_id(self, _):
        text = f"{CANARY} invoices {self.unique()}"
        return self.board.call(rulings.rule_always, text, ["invoices"], "").ruling.id

    def _declare(self, owner, agent, concept):
        """A viewer may have declared a plan while they were a member."""
        stance = PlanStance(concepts=[concept], auth_check=f"{CANARY} {agent} {concept}")
        intent = declaring.Intent(f"{CANARY} invoices {concept}", stance)
        board = boards.open_board(self.team, self.board.record)
        actor = Actor(agent, owner.person.email)
        return finish(declaring.declare, board, actor, intent, declaring.Origin())


def _bearer(made):
    return {"Authorization": f"Bearer {made.key}"}
