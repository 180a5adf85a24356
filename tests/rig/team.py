"""Real team servers on SQLite or PostgreSQL, and the people who use them."""

import json
import os
import re
import secrets
import signal
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx
import pytest

from quorum.team.accounts import links, operator
from quorum.team.accounts.keys import recognise
from quorum.team.app import OBSERVERS
from quorum.team.boards import connect
from quorum.team.context import open_team
from quorum.team.requests.auth import cookie_name
from quorum.team.settings import PREFIX, TeamSettings
from rig import network
from rig.name_server import shared_name_server
from rig.postgres import programs, shared_cluster
from rig.services import shared_services
from rig.user import PATIENCE_SECONDS, User, eventually

DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.needs("postgres"))]
# What is the same on both runs on PostgreSQL, which refuses more, wherever that is installed.
STRICTEST = "postgres" if programs() else "sqlite"
on_both_databases = pytest.mark.parametrize("server", DATABASES, indirect=True)
REPOSITORY = "acme/shop"
MCP_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Content-Type": "application/json",
    "MCP-Protocol-Version": "2025-06-18",
}


def path_of(link):
    return urlsplit(link)._replace(scheme="", netloc="").geturl()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def tool_call(tool, **arguments):
    params = {"name": tool, "arguments": {"repository": REPOSITORY} | arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


def post_tool(client, tool, **arguments):
    """Send one call as Codex does. It needs no handshake, since the server keeps no session."""
    return client.post("/mcp", content=tool_call(tool, **arguments), headers=MCP_HEADERS)


def tool_result(reply):
    """Return the text of a tool's reply, and whether it is an error."""
    assert reply.status_code == 200, reply.text
    result = json.loads(re.findall(r"(?m)^data: (.*)", reply.text)[-1])["result"]
    return result["content"][0]["text"], result["isError"]


def call_tool(client, tool, **arguments):
    return tool_result(post_tool(client, tool, **arguments))


def join(user, repo, teammate, process=0):
    """Give the repository the team's remote, and run `quorum team join` in it."""
    repo.git("remote", "add", "origin", f"https://bot:password@github.com/{REPOSITORY}.git")
    user.env["CODE_QUORUM_TEAM_KEY"] = teammate.key
    done = user.quorum("team", "join", teammate.server.processes[process].url, cwd=repo.path)
    del user.env["CODE_QUORUM_TEAM_KEY"]
    assert done.returncode == 0, done.stderr


class ServerProcess:
    """One `quorum team serve`, with its workers."""

    def __init__(self, user, log, *args):
        self.log = log
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            # Workers are new interpreters in any case.
            start = user.spawn if "--workers" in args else user.fork
            self.process = start("team", *args, start_new_session=True, **streams)
        self.url = self.origin = None

    @property
    def printed(self):
        return self.log.read_text()

    def wait_until_ready(self, url=None):
        """`url` is for a server that prints a public address."""

        def address():
            assert self.process.poll() is None, self.printed
            return re.search(r"https?://[\w.:]+(?=\s)", self.printed)

        self.origin = eventually(address)[0]
        self.url = url or self.origin
        # The port is open already, so this waits until a worker answers.
        options = {"timeout": PATIENCE_SECONDS, "trust_env": False, "verify": False}
        health = httpx.get(f"{self.url}/health", **options)
        assert health.status_code == 200, self.printed
        return self

    def stop(self, number=signal.SIGTERM):
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)
        return self.process.wait(PATIENCE_SECONDS)


@dataclass
class Teammate:
    server: "TeamServer"
    email: str
    org: str
    key: str
    browser: httpx.Client
    """It has the cookie of their sign-in."""
    agent: httpx.Client
    """It sends their key."""

    @property
    def member(self):
        """Return them as the server knows their key."""
        return recognise(self.server.team, self.key)

    def board(self, agent=None, repository=REPOSITORY):
        """Return a `BoardClient` with their key's rights, which works in the test's process."""
        return connect(self.server.team, self.member, repository, create=True).as_agent(agent)

    def call(self, tool, **arguments):
        """Call a tool at /mcp, and return its JSON."""
        text, failed = call_tool(self.agent, tool, **arguments)
        assert not failed, text
        return json.loads(text)

    def refusal(self, tool, **arguments):
        text, failed = call_tool(self.agent, tool, **arguments)
        assert failed, text
        return text

    def id_of(self, email):
        return next(m["id"] for m in self.browser.get("/api/members").json() if m["email"] == email)

    def sign_in_url(self):
        return operator.add_member(self.server.team, self.email, self.org).sign_in_url


class TeamServer(ExitStack):
    """One database, and the processes that serve it. Keywords are settings, in lower case."""

    def __init__(self, folder, database="sqlite", *, processes=1, **settings):
        super().__init__()
        self.folder, self.processes, self._count = folder, [], processes
        self.operator = User(folder.resolve(), None)
        self.settings = {"data_folder": folder / "data"} | shared_services().settings | settings
        # All tests come from one address, and share their servers.
        self.settings.setdefault("stranger_requests_per_minute", 1_000_000)
        self.settings.setdefault("dns_server", shared_name_server().address)
        if database == "postgres" and "database_url" not in settings:
            self.settings["database_url"] = shared_cluster().new_database()
            self.settings.setdefault("secret_key", secrets.token_hex(32))
        self.operator.env |= network.proxy_variables()
        self.operator.env |= {f"{PREFIX}{n.upper()}": str(v) for n, v in self.settings.items()}

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            for process in [self.spawn() for _ in range(self._count)]:
                process.wait_until_ready()
            served = {"public_url": self.url} if self.processes else {}
            settings = TeamSettings(**served | self.settings)
            self.team = self.enter_context(open_team(settings, OBSERVERS))
            on_failure.pop_all()
        return self

    @property
    def url(self):
        return self.processes[0].url

    def spawn(self, *args, port=0):
        """Start one more process. Call its `wait_until_ready`."""
        log = self.folder / f"server-{len(self.processes)}.log"
        process = ServerProcess(self.operator, log, "serve", "--port", port, *args)
        self.processes.append(process)
        self.callback(lambda: process.stop() and None)
        return process

    def client(self, process=0, **headers):
        url = self.processes[process].url
        options = {"timeout": PATIENCE_SECONDS, "trust_env": False, "verify": False}
        return self.enter_context(httpx.Client(base_url=url, headers=headers, **options))

    def open_waits(self, process=0):
        metrics = httpx.get(f"{self.processes[process].url}/metrics", trust_env=False, verify=False)
        return float(re.search(r"(?m)^quorum_open_waits (.*)", metrics.text)[1])

    def organisation(self):
        """Return a name that no other test uses, so that tests can share a server."""
        return f"org-{secrets.token_hex(4)}"

    def cookie_for(self, link):
        """Spend a sign-in link in this process, and return the name and value of its cookie."""
        token = link.rpartition("/")[2]
        return cookie_name(self.team, "session"), links.sign_in(self.team, token, None)

    def person(self, name, org, role="member", process=0):
        """Add `name@ORG.example.com`, sign them in, and give them a key."""
        email = name if "@" in name else f"{name}@{org}.example.com"
        link = operator.add_member(self.team, email, org, role).sign_in_url
        key = operator.add_key(self.team, email, org, "Tests").key
        browser = self.client(process, Origin=self.processes[process].origin)
        browser.cookies.set(*self.cookie_for(link), domain=browser.base_url.host)
        agent = self.client(process, Authorization=f"Bearer {key}")
        return Teammate(self, email, org, key, browser, agent)
