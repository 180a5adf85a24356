"""A repository that has joined a team: its shell, its tools, its hook and its pipeline."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import anyio
import pytest

from rig.edit_hook import UNDECLARED, event, hook
from rig.host import connect
from rig.plans import DONE, SERVER_SIDE, THEME, TOKENS, Agent, worktree
from rig.queue import Queue
from rig.seats import become
from rig.team import REPOSITORY, join
from rig.user import answer

ON_BOARD = {"repository": REPOSITORY}


@pytest.fixture
def server(shared_servers):
    """The client is the same whichever database the server has."""
    return shared_servers("sqlite")


@pytest.fixture
def admin(server, org):
    return server.person("admin", org, "admin")


@pytest.fixture
def member(server, org, user, project):
    """The member whose key the user's project has joined with."""
    member = server.person("member", org)
    join(user, project, member)
    return member


def rule(person, choice, note):
    body = {"for": choice, "note": note}
    ruled = person.browser.post("/api/board/clashes/C1/ruling", params=ON_BOARD, json=body)
    assert ruled.status_code == 201, ruled.text


def redirect(user, url):
    """Make the joined server seem to have moved to `url`."""
    (file,) = user.state.glob("joined/*")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"url": url}))


@contextmanager
def impostor(status=200, reply=b"<html>Sign in to the Wi-Fi</html>"):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{listening.server_port}", received
        finally:
            listening.shutdown()


@pytest.mark.usefixtures("in_process")
def test_every_clone_of_the_remote_is_joined_until_one_leaves(user, project, member, admin):
    admin.call("declare_intent", agent_name="rival", **TOKENS)
    clone, unrelated = user.repo("clone"), user.repo("unrelated")
    clone.git("remote", "add", "fork", "git@github.com:Acme/Shop")
    project.git("remote", "set-url", "origin", "https://github.com/acme/renamed")

    def plans(repo):
        return len(user.json("plans", cwd=repo.path)["claims"])

    assert list(map(plans, (project, worktree(project, "login"), clone, unrelated))) == [1, 1, 1, 0]
    assert UNDECLARED in hook(user, event(clone))
    assert not hook(user, event(unrelated))
    (file,) = user.state.glob("joined/*")
    assert file.stat().st_mode & 0o777 == 0o600
    assert f"{REPOSITORY} at {member.server.url}" in user.quorum("doctor").stdout

    assert user.json("team", "leave", cwd=clone.path)["left"]["repository"] == REPOSITORY
    assert user.json("team", "leave", cwd=project.path) == {"left": None}
    assert plans(project) == 0
    assert not hook(user, event(project), venv="/nowhere")


@pytest.mark.usefixtures("in_process")
def test_a_join_in_a_second_clone_says_what_it_replaces(user, member, server, org):
    other, clone = server.person("ann", server.organisation()), user.repo("clone")
    clone.git("remote", "add", "origin", f"git@github.com:{REPOSITORY}")

    said = [
        user.quorum("team", "join", server.url, cwd=clone.path, stdin=each.key).stderr
        for each in (member, other)
    ]

    assert "replaces" not in said[0]
    assert f"replaces the board of {org} at {server.url}, in every clone" in said[1]


@pytest.mark.usefixtures("in_process")
def test_a_join_that_is_refused_says_why_and_saves_nothing(user, project, admin, server):
    def refusal(url=server.url, *options, key=admin.key):
        done = user.quorum("team", "join", url, *options, cwd=project.path, stdin=key)
        assert (done.returncode, admin.key in done.stderr) == (2, False)
        assert not (user.state / "joined").exists()
        return done.stderr

    assert "has no git remote" in refusal()
    project.git("remote", "add", "origin", "git@github.com:someone/shop.git")
    project.git("remote", "add", "upstream", "git@github.com:acme/shop.git")
    assert "Use `origin`" in refusal(server.url, "--remote", "orign")
    assert "No key was given" in refusal(key="")
    assert "not a personal key" in refusal(key="ghp_0123456789")
    assert f"{server.url}/settings" in refusal(key=admin.key[:-4] + "0000")
    unreached = refusal(server.url.removeprefix("http://"))
    assert ("http:// or https://" in unreached, "team leave" in unreached) == (True, False)
    assert "--allow-http" in refusal("http://quorum.example.com")
    for mistyped in ("ftp://example.com", "https://a:b@example.com", "http://[", "", admin.key):
        assert "not the address" in refusal(mistyped)
    user.configure(local_only=True)
    assert "`local_only` forbids" in refusal("quorum.example.com")

    pasted = f"{server.url}/board?org={admin.org}", "--json"
    done = user.quorum("team", "join", *pasted, cwd=project.path, stdin=f' "{admin.key}"\r\n')
    said = json.loads(done.stdout)
    assert (said["url"], said["repository"], said["email"]) == (server.url, REPOSITORY, admin.email)


@pytest.mark.anyio
async def test_the_tools_use_the_teams_board_and_report_a_merge(user, project, member, admin):
    theirs = admin.call("declare_intent", agent_name="same", **TOKENS)
    login = worktree(project, "login")
    async with connect(user) as host, anyio.create_task_group() as meanwhile:
        assert REPOSITORY in host.client.instructions
        ours, named = Agent(host, login), {"agent_name": "same"}
        told = await ours.declare_intent(**named, **SERVER_SIDE)
        assert (told["verdict"], f"{member.server.url}/board?" in told["next"]) == ("wait", True)
        assert "Only its owner" in await ours.refusal("withdraw_claim", claim_id=theirs["claim_id"])

        meanwhile.start_soon(anyio.to_thread.run_sync, rule, admin, "second", "Revocation.")
        told = await ours.check_verdict(**named, clash_id="C1", wait_seconds=20)
        assert (told["status"], told["verdict"]) == ("ruled", "proceed_with_context")

        await ours.write_memory(**named, type="discovery", content="Logins are rate limited.")
        await ours.report_usage(**named, tokens=1200, kind="planning")
        assert (await ours.query_memory(question="rate limited logins"))["entries"]
        login.commit({"login.py": "pass\n"})
        await ours.file_handoff(claim_id=told["claim_id"], **DONE)
        project.git("fetch", "--quiet", ".", "login:main")
        assert (await ours.get_status(**named))["claims"] == []

    assert "merged" in user.quorum("plans", told["claim_id"], cwd=project.path).stdout
    assert admin.call("query_memory", question="rate limited logins")["entries"]
    assert "1,200" in user.quorum("plans", cwd=project.path).stdout
    assert "merged" in user.quorum("plans", "--log", cwd=project.path).stdout
    assert not (user.state / "quorum.db").exists()


@pytest.mark.usefixtures("in_process")
def test_the_shell_speaks_of_the_teams_board_and_names_its_people(user, project, member, admin):
    def run(*args):
        return user.quorum(*args, cwd=project.path)

    assert run("plans").stderr == "No plan is open on the team's board.\n"
    run("memory", "--add", "Cents are integers.")
    admin.call("write_memory", agent_name="claude", type="discovery", content="Logins are slow.")

    for listed in (run("memory").stdout, run("plans", "--log").stdout):
        assert member.email in listed
        assert f"claude ({admin.email})" in listed


@pytest.mark.usefixtures("in_process")
def test_a_key_never_rules_but_rulings_reach_its_councils(user, project, member, admin, models):
    admin.call("declare_intent", agent_name="a", **TOKENS)
    member.call("declare_intent", agent_name="b", **SERVER_SIDE)
    page = f"{member.server.url}/board?org={member.org}&repository={REPOSITORY}"

    def run(*args):
        return user.quorum(*args, cwd=project.path)

    asked, tried = run("rule", "c1"), run("rule", "C1", "--for", "second")
    assert (asked.returncode, tried.returncode) == (0, 2)
    assert asked.stdout == tried.stdout == f"{page}#C1\n"
    assert user.json("rule", "--list", cwd=project.path) == []
    assert run("memory", "--add", "Cents are integers.").stdout == "M1 is added.\n"
    assert page in run("memory", "--delete", "M1").stderr
    assert "Cents are integers." in run("memory").stdout

    rule(admin, "first", "RULED-FOR-TOKENS")
    user.council(first=answer(), second=answer())
    user.review(project)
    assert "RULED-FOR-TOKENS" in run("rule", "--list").stdout
    assert "RULED-FOR-TOKENS" in models.sent("first")


@pytest.mark.anyio
async def test_a_server_that_is_away_never_lets_a_plan_proceed(user, project, member):
    async with connect(user) as host:
        ours, asked = Agent(host, project), THEME | {"agent_name": "a"}
        assert (await ours.declare_intent(**asked))["verdict"] == "proceed"
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            redirect(user, f"http://127.0.0.1:{closed.getsockname()[1]}")
            assert "`quorum team leave`" in await ours.refusal("declare_intent", **asked)
        with impostor() as (url, _):
            redirect(user, url)
            assert "cannot be reached" in await ours.refusal("declare_intent", **asked)
            assert "cannot be reached" in hook(user, event(project))
            assert user.quorum("plans", cwd=project.path).returncode == 2

    next(user.state.glob("joined/*")).write_text("{")
    assert "is damaged" in hook(user, event(project))


def test_a_secret_is_masked_before_it_is_sent(user, project, member):
    token = "ghp_" + "a1B2c3" * 6
    with impostor() as (url, received):
        redirect(user, url)
        user.quorum("memory", "--add", f"The bot logs in with {token}", cwd=project.path)

    assert "The bot logs in with" in received[0]
    assert token not in received[0]


@pytest.mark.needs("sandbox")
def test_tasks_move_to_the_teams_board_and_hand_off_there(user, admin, monkeypatch):
    become(user, monkeypatch)
    queue = Queue(user)
    # This plan is on the machine's own board, which the task then leaves behind.
    user.configure(plans={"enabled": True})
    queue.file('echo 1 > a.txt; echo "Rounds in LEDGER-$((6 * 7))."', "Add the invoice export")
    queue.serve("--approve-merges")
    user.configure(plans={})
    join(user, queue.repo, admin)
    queue.quorum("task-approve", "--task-id", 1)
    queue.file('echo 1 > b.txt; echo "Streams in LEDGER-$((7 * 7))."', "Speed up the export")

    queue.serve()

    assert sorted(queue.merges()) == [1, 2]
    assert "LEDGER-49" in str(admin.call("query_memory", question="LEDGER-49")["entries"])
    assert admin.call("get_status")["claims"] == []
