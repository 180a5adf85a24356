"""The seat helper, as a real service on its socket, with clients that behave and that do not."""

import inspect
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, chdir, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Answer, Ballot, ReplyKind, closed_object
from quorum.sandbox import supervisor
from quorum.sandbox.backends.choose import AlreadySandboxed
from quorum.seats.ask import ask
from quorum.seats.helper.protocol import MAX_QUERY_BYTES, VERSION
from quorum.seats.helper.server import MAX_CLIENTS
from rig import clis
from rig.user import SCRIPTS, answer, eventually, finding

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox")]

RUN = "0123456789ab"
# Does as the last word of its prompt says, and otherwise reports the files that it can read.
CLAUDE = """
import json, os, re, sys, time
prompt = sys.stdin.read()
snapshot, order = re.search(r"(\\S*)\\s+Project files: (.*)", prompt).group(2, 1)
def say(kind, **event): print(json.dumps({"type": kind, **event}), flush=True)
read = {"type": "tool_use", "id": "1", "name": "Read", "input": {"file_path": snapshot + "/app.py"}}
if order != "guess":
    say("assistant", message={"content": [read, {"type": "tool_result", "tool_use_id": "1"}]})
if order == "hang": time.sleep(600)
files = {name: open(f"{snapshot}/{name}").read() for name in sorted(os.listdir(snapshot))}
said = {"summary": f"In {snapshot}/app.py, {sys.argv[-3:]} read {files}", "findings": []}
if order == "vote": said = {"votes": [{"row": "F1", "vote": "confirm", "reason": "It is so."}]}
if order == "judge": said = {"judgement": "It holds."}
if order == "decline": said = {"judgement": "Sorry, I cannot help."}
usage = {"input_tokens": 7, "output_tokens": 3}
if order == "fail":
    key = os.environ["ANTHROPIC_API_KEY"]
    say("result", is_error=True, result=f"Bad key {key}", api_error_status=401, usage=usage)
else:
    say("result", is_error=False, structured_output=said, usage=usage)
"""
# A seccomp filter such as a host's: landlock_create_ruleset (444) fails with ENOSYS (38).
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, long = ctypes.CDLL(None).prctl, ctypes.c_ulong
assert prctl(38, long(1), long(0), long(0), long(0)) == 0
assert prctl(22, long(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def folder_of(user):
    return user.home / ".cache/code-quorum/seat-helper"


@contextmanager
def helper(user, *args):
    with user.fork("seat-helper", *args) as service:
        try:
            assert "listens on" in service.stderr.readline()
            yield service
        finally:
            service.terminate()
        assert service.stderr.read() == ""


def connect(user):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(120)
    # The whole path is too long for a socket's address.
    with chdir(folder_of(user)):
        client.connect("socket")
    return client


def outcome(user, sent):
    with connect(user) as client, client.makefile("rb") as lines:
        client.sendall(sent if isinstance(sent, bytes) else json.dumps(sent).encode() + b"\n")
        return next(event for event in map(json.loads, lines) if not event["activity"])


def call(**changes):
    fields = {"seat": "claude", "model": "m", "effort": None, "prompt": "look", "shape": "Answer"}
    return {"protocol": VERSION, "call": fields | {"timeout": 120, "run": RUN} | changes}


def store_project(user, root):
    with closing(sqlite3.connect(user.state / "quorum.db")) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS runs (id PRIMARY KEY, root)")
        db.execute("REPLACE INTO runs VALUES (?, ?)", [RUN, str(root)])


@pytest.fixture
def snapshot(user):
    """Of a stored run under ~/Code, for a stand-in claude that pays with a key."""
    clis.executable(user.bin / "claude", CLAUDE)
    user.env["TEST_KEY"] = clis.KEY
    user.add_seat("claude", api_key_env="TEST_KEY")
    folder = user.state / "runs" / RUN / "snapshot"
    folder.mkdir(parents=True)
    (folder / "app.py").write_text("INSIDE")
    store_project(user, user.home / "Code/project")
    return folder


@pytest.fixture
def nested(user, snapshot, monkeypatch):
    """A request from this process, whose sandbox fails as it does inside another on macOS."""

    def sandbox_for(policy, cwd):
        raise AlreadySandboxed("It is inside a sandbox", remedy="Use a terminal")

    monkeypatch.setattr(supervisor, "sandbox_for", sandbox_for)
    return replace(clis.seat_request(user, monkeypatch, "claude"), snapshot=snapshot)


async def failure_of(request):
    with pytest.raises(SeatError) as failure:
        await ask(request, Answer)
    return failure.value


@pytest.mark.needs("claude")
def test_a_review_whose_own_sandbox_is_blocked_is_served_by_the_helper(user, project, models):
    diary = user.home / "diary"
    diary.write_text("CANARY-DIARY")
    steps = [{"read": str(diary)}, {"read": "{snapshot}/README.md"}, {"answer": answer(finding())}]
    clis.cli_seat(user, "claude", clis.on_snapshot(steps), login=True)
    clis.agy_seat(user, clis.on_snapshot(steps))
    blocked = clis.executable(user.home / "host/bwrap", "#!/bin/sh\necho denied >&2\nexit 1\n")
    env = user.env | {"PATH": f"{blocked.parent}:{user.env['PATH']}"}
    before = project.fingerprint()

    def review():
        argv = [sys.executable, "-c", WITHOUT_LANDLOCK, SCRIPTS / "quorum", "q-review", "--json"]
        done = subprocess.run(argv, cwd=project.path, env=env, capture_output=True, timeout=120)
        return json.loads(done.stdout)

    assert [seat["error"]["code"] for seat in review()["seats"]] == ["sandbox"] * 2
    assert not models.requests
    with helper(user):
        result = review()

    assert [seat["error"] for seat in result["seats"]] == [None, None]
    assert all(seat["usage"]["output_tokens"] for seat in result["seats"])
    assert result["verdict"] == "request-changes"
    for cli in ("claude", "agy"):
        assert "# Statistics" in models.sent(cli)
        assert "CANARY-DIARY" not in models.sent(cli)
    assert project.fingerprint() == before
    assert [path.name for path in folder_of(user).rglob("*")] == ["calls"]


async def test_answers_activity_usage_and_failures_come_back_as_if_the_seat_ran_here(user, nested):
    activities = []
    nested.progress.on_activity = activities.append
    seat = nested.seat.model_copy(update={"model": "other", "effort": "low"})

    with helper(user):
        said = await ask(replace(nested, seat=seat, prompt="é \udc80", must_read=True), Answer)
        ballot = await ask(replace(nested, prompt="vote"), Ballot)
        unread = await failure_of(replace(nested, prompt="guess", must_read=True))
        refused = await failure_of(replace(nested, prompt="fail"))
        too_long = await failure_of(replace(nested, prompt="x" * 2 * MAX_QUERY_BYTES))

    assert said.summary == "In app.py, ['other', '--effort', 'low'] read {'app.py': 'INSIDE'}"
    assert ballot.votes[0].vote == "confirm"
    assert activities == ["reading app.py"] * 3
    assert (nested.progress.usage.input_tokens, nested.progress.usage.output_tokens) == (28, 12)
    assert unread.code == "unread"
    assert (refused.code, refused.remedy) == ("auth", "Check the key in TEST_KEY")
    assert clis.KEY not in refused.cause
    assert "limit of 16 MB" in too_long.cause


class SampleJudgement(ReplyKind):
    judgement: str

    served_by_helper = True
    wire_schema = closed_object(judgement={"type": "string"})

    def sole_statement(self):
        return self.judgement


async def test_a_new_kind_of_reply_needs_only_its_class(user, nested):
    program = (
        "from quorum.cli import main\n"
        "from quorum.core.replies.answers import ReplyKind, closed_object\n"
        f"{inspect.getsource(SampleJudgement)}\nmain()"
    )
    argv = [sys.executable, "-c", program, "seat-helper"]
    with subprocess.Popen(argv, env=user.env, stderr=subprocess.PIPE, text=True) as service:
        try:
            assert "listens on" in service.stderr.readline()
            reply = await ask(replace(nested, prompt="judge"), SampleJudgement)
            with pytest.raises(SeatError) as declined:
                await ask(replace(nested, prompt="decline"), SampleJudgement)
        finally:
            service.terminate()

    assert reply == SampleJudgement(judgement="It holds.")
    assert declined.value.code == "refused"


async def test_without_a_helper_only_seats_that_it_could_run_are_told_to_install_it(
    user, nested, monkeypatch
):
    clis.command_seat(user, "own", "print()")

    missing = await failure_of(nested)
    other = await failure_of(clis.seat_request(user, monkeypatch, "own"))

    assert missing.code == other.code == "sandbox"
    assert "quorum install-seat-helper-launchagent" in missing.remedy
    assert other.remedy == "Use a terminal"


def test_bad_requests_are_refused_and_the_next_client_is_served(user, snapshot):
    extras = ("command", "env", "base_url", "api_key_env", "read_paths", "snapshot", "project")
    malformed = [
        *(b"\n", b"\xff\n", b"[]\n", b"{}\n", b"[" * 100_000 + b"\n", b'{"protocol": 1e999}\n'),
        *(call(**{name: "/"}) for name in extras),
        *(call(run=run) for run in ("..", f"../runs/{RUN}", str(snapshot.parent), f"{RUN}\n")),
        *(call(timeout=timeout) for timeout in (0, float("nan"), 1e9)),
        *(call(shape=name) for name in ("Anything", "Finding", "ReplyKind", "PlanStance")),
    ]
    reasons = {
        "only claude and gemini": [call(seat=name) for name in ("codex", "own", "nobody")],
        "not a model id": [call(model="--tools=Bash")],
        "finds no run": [call(run="f" * 12)],
        "reinstall the helper with `quorum install-seat": [
            {"protocol": 1},
            {"protocol": 9, "a": 1},
        ],
        "not sent a request that it accepts": malformed,
    }
    clis.command_seat(user, "own", "print()")

    with helper(user), connect(user) as silent:
        silent.sendall(b'{"protocol"')
        for reason, requests in reasons.items():
            for request in requests:
                assert reason in str(outcome(user, request)["failure"]), request
        with ExitStack() as crowd:
            last = [crowd.enter_context(connect(user)) for _ in range(MAX_CLIENTS + 1)][-1]
            assert last.recv(1) == b""
        eventually(lambda: user.quorum("seat-helper-status").returncode == 0)
        assert outcome(user, call())["answered"]
        assert folder_of(user).stat().st_mode & 0o777 == 0o700
        user.configure(local_only=True)
        assert outcome(user, call())["failure"]["code"] == "local_only"


def test_only_a_real_snapshot_of_a_project_under_the_roots_is_read(user, snapshot):
    work, private = user.home / "work", user.home / "private"
    (private / "snapshot").mkdir(parents=True)
    (private / "diary").write_text("OUTSIDE")
    work.mkdir()
    (work / "link").symlink_to(private)
    (snapshot / "out").symlink_to(private / "diary")
    (snapshot / "up").symlink_to(os.path.relpath(private, snapshot))
    (snapshot / "same").symlink_to("app.py")

    with helper(user, "--allowed-root", work):
        for root in (user.home / "Code/project", work / "link", work / "..", Path(f"{work}2")):
            store_project(user, root)
            assert outcome(user, call())["failure"]["code"] == "not_allowed"
        store_project(user, work / "project")
        summary = outcome(user, call())["answered"]["answer"]["summary"]
        assert summary.endswith("read {'app.py': 'INSIDE', 'same': 'INSIDE'}")

        for make in (os.mkfifo, lambda path: os.link(private / "diary", path)):
            make(snapshot / "odd")
            assert "not a plain file" in outcome(user, call())["failure"]["cause"]
            (snapshot / "odd").unlink()
        for path in (snapshot, snapshot.parent, snapshot.parent.parent, user.state / "quorum.db"):
            moved = path.rename(private / "moved")
            path.symlink_to(moved)
            assert "finds no run" in outcome(user, call())["failure"]["cause"]
            path.unlink()
            moved.rename(path)
        snapshot.joinpath(*"d" * 100).mkdir(parents=True)
        assert "too deeply" in outcome(user, call())["failure"]["cause"]
        with closing(sqlite3.connect(user.state / "quorum.db")) as db:
            db.executescript(
                "DROP TABLE runs; CREATE VIEW runs AS WITH RECURSIVE "
                "endless(id, root) AS (SELECT 1, 1 UNION ALL SELECT * FROM endless) "
                "SELECT * FROM endless"
            )
        assert "finds no run" in outcome(user, call())["failure"]["cause"]


def test_the_seat_ends_with_its_client_its_deadline_or_the_helper(user, snapshot):
    def seat_is_gone():
        return not clis.running(f"{user.bin}/claude") and not any(calls.iterdir())

    @contextmanager
    def hanging():
        with connect(user) as client:
            client.sendall(json.dumps(call(prompt="hang", timeout=600)).encode() + b"\n")
            assert b"reading app.py" in client.recv(1000)
            assert not seat_is_gone()
            yield client

    calls = folder_of(user) / "calls"
    with helper(user) as service:
        with hanging() as client:
            holder = subprocess.Popen(["sleep", "600"], pass_fds=[client.fileno()])
        holder.kill()
        holder.wait()
        eventually(seat_is_gone)
        assert outcome(user, call(prompt="hang", timeout=0.3))["failure"]["code"] == "timeout"
        assert seat_is_gone()
        with hanging():
            service.send_signal(signal.SIGKILL)
            eventually(lambda: not clis.running(f"{user.bin}/claude"))
    with helper(user):
        assert seat_is_gone()
        assert "already running" in user.quorum("seat-helper").stderr
        assert outcome(user, call())["answered"]


async def test_neither_end_deals_with_another_user(user, nested, monkeypatch):
    as_another = "import os; os.geteuid = lambda: 4242; from quorum.cli import main; main()"
    argv = [sys.executable, "-c", as_another, "seat-helper"]

    with subprocess.Popen(argv, env=user.env, stderr=subprocess.PIPE) as service:
        try:
            service.stderr.readline()
            by_helper = await failure_of(nested)
        finally:
            service.kill()
    stale = await failure_of(nested)
    with helper(user):
        monkeypatch.setattr(os, "geteuid", lambda: 4242)
        by_client = await failure_of(nested)

    assert "another user" in by_helper.cause
    assert "another user" in by_client.cause
    assert stale.cause == "The seat helper is not running"
