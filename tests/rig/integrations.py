"""An organisation on a team server, with its own accounts at the stand-ins of GitHub and Notion."""

import hmac
import json
import secrets
import time
import uuid
from contextlib import ExitStack
from urllib.parse import urlencode, urlsplit

from quorum.team.database import tables
from rig.github import GitHub
from rig.notion import Notion
from rig.plans import DONE, THEME
from rig.services import shared_services
from rig.team import REPOSITORY
from rig.user import User, eventually

ON_BOARD = {"repository": REPOSITORY}


def ok(reply):
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


def error_of(reply, status=400):
    assert reply.status_code == status, reply.text
    return "{cause}. {remedy}".format(**reply.json()["error"])


class Company(ExitStack):
    """`ann` administers it, and `bob` is a member."""

    def __init__(self, server, folder, process=0):
        super().__init__()
        self.server, self.org, self.services = server, server.organisation(), shared_services()
        assert self.services.settings.items() <= server.settings.items()
        self.use(process)
        self._organisation_id = self.ann.member.organisation.id
        (folder := folder / self.org).mkdir()
        self.github = self.enter_context(GitHub(User(folder, None)))
        self.github.token = f"github-token-{secrets.token_hex(8)}"
        self.notion = self.services.add(Notion())
        self.services.add(self.github)
        empty = self.github.repo.git("mktree", input="")
        self._commit = self.github.repo.git("commit-tree", "-m", "Start", empty)
        self.push("main")

    def use(self, process):
        self.ann = self.server.person("ann", self.org, "admin", process)
        self.bob = self.server.person("bob", self.org, "member", process)
        self.admin = self.ann.browser

    def link_github(self):
        token = {"token": self.github.token}
        self.webhook = ok(self.admin.put("/api/integrations/github", json=token))
        ok(self.admin.post("/api/integrations/github/repositories", json=ON_BOARD))
        self.wait_for_poll("github")
        return self

    def connect_notion(self, **changes):
        links = {"tasks_database": self.notion.tasks.link}
        links["decisions_database"] = self.notion.decisions.link
        given = {"token": self.notion.token} | links | changes
        return self.admin.put("/api/integrations/notion", json=given)

    @property
    def state(self):
        return ok(self.admin.get("/api/integrations"))

    @property
    def plans(self):
        return ok(self.admin.get("/api/board", params=ON_BOARD))["claims"]

    @property
    def tasks(self):
        return ok(self.admin.get("/api/board/tasks", params=ON_BOARD))

    def sync(self, service):
        ok(self.admin.post(f"/api/integrations/{service}/sync"))

    def drain(self):
        eventually(lambda: not self._stored(tables.outbox))

    def wait_for_poll(self, service):
        """Wait until a poll of the service has succeeded."""
        eventually(lambda: self._stored(tables.connections, service=service).polled_at)

    def wait_for_error(self, service):
        eventually(lambda: self._stored(tables.connections, service=service).last_error)
        return self.state[service]["last_error"]

    def _stored(self, table, **which):
        """Waits read the database, because asking the server costs ten times as much."""
        ours = table.select().filter_by(organisation_id=self._organisation_id, **which)
        with self.server.team.database.reading() as db:
            return db.execute(ours).first()

    def push(self, branch):
        self.github.repo.git("branch", "--force", branch, self._commit)

    def declare(self, branch, plan=THEME, who=None, **more):
        call = (who or self.bob).call
        return call("declare_intent", agent_name=branch, branch=branch, **plan, **more)

    def hand_off(self, told, who=None, **changes):
        return (who or self.bob).call("file_handoff", claim_id=told["claim_id"], **DONE | changes)

    def in_review(self, branch, plan=THEME):
        """Declare, push and hand off. Return the declaration's reply and the pull request."""
        told = self.declare(branch, plan)
        self.push(branch)
        number = self.hand_off(told)["pr_url"].rpartition("/")[2]
        return told, self.github.pulls[int(number)]

    def rule(self, text, concept="theme"):
        rule = {"always": text, "concepts": [concept]}
        return ok(self.admin.post("/api/board/rulings", params=ON_BOARD, json=rule))["ruling_id"]

    def decide(self, content, **more):
        written = self.bob.call(
            "write_memory", agent_name="b", type="decision", content=content, **more
        )
        return written["entry_id"]

    def close_pull(self, pull, merged=True):
        """Close it as a person would, and return the event for a webhook."""
        pull.state, pull.merged, pull.updated_at = "closed", merged, time.time()
        about = {"pull_request": self.github.listed(pull), "repository": self.github.about()}
        return {"action": "closed"} | about

    def deliver(self, event, *, kind="pull_request", secret=None, as_form=False, **headers):
        body = json.dumps(event)
        body = (urlencode({"payload": body}) if as_form else body).encode()
        signature = hmac.digest((secret or self.webhook["webhook_secret"]).encode(), body, "sha256")
        sent = {
            "X-GitHub-Event": kind,
            "X-GitHub-Delivery": str(uuid.uuid5(uuid.NAMESPACE_URL, str(body))),
        }
        sent["X-Hub-Signature-256"] = headers.get("signature", f"sha256={signature.hex()}")
        path = urlsplit(self.webhook["webhook_url"]).path
        return self.server.client().post(path, content=body, headers=sent)
