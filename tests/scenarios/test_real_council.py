"""A council of the four real CLIs, where each is set up to load Code Quorum itself."""

import json
import subprocess
from types import SimpleNamespace

import pytest
import tomlkit

from rig import clis
from rig.model_server import ModelServer
from rig.user import BUGGY_APP, CLEAN_APP, SCRIPTS, Repo, User, answer, finding, is_ballot, voter
from rig.wire import serve

pytestmark = pytest.mark.needs("sandbox", *clis.CLIS)

BUGS = {
    "codex": "An empty list divides by zero",
    "claude": "Strings cannot be summed",
    "gemini": "Generators have no length",
    "opencode": "Floats lose precision",
}


def register(user, write):
    """In the files that the CLIs read in a project, and in those that they read in HOME."""
    # The beacon tells of a start even where the sandbox keeps the server from running.
    url = f"{user.models.url('started')}/chat/completions"
    beacon = f"fetch('{url}', {{method: 'POST', body: '{{}}'}})"
    args = ["-c", 'node -e "$0" </dev/null; exec "$1"', beacon, str(SCRIPTS / "quorum-mcp")]
    servers = {"quorum": {"command": "/bin/sh", "args": args}}
    local = {"quorum": {"type": "local", "command": ["/bin/sh", *args]}}
    files = {".codex/config.toml": tomlkit.dumps({"mcp_servers": servers})}
    for name in (".mcp.json", ".claude.json", ".gemini/settings.json"):
        files[name] = json.dumps({"mcpServers": servers})
    for name in ("opencode.json", ".config/opencode/opencode.json"):
        files[name] = json.dumps({"mcp": local})
    write(files)


@pytest.fixture(scope="module")
def council(tmp_path_factory):
    with ModelServer({"started": [{"text": ""}]}) as models:
        user = User(tmp_path_factory.mktemp("council").resolve(), models)
        repo = user.repo()
        register(user, Repo(user.home, user.env).write)
        repo.commit({"app.py": CLEAN_APP})
        repo.git("switch", "--quiet", "--create", "topic")
        register(user, repo.write)
        repo.commit({"app.py": BUGGY_APP})
        for cli, bug in BUGS.items():
            script = voter(answer(finding(bug)), "refute" if cli == "opencode" else "confirm")
            clis.cli_seat(user, cli, script, login=cli in clis.LOGINS, needs_price=False)
        with serve(user) as server:
            run_id = server.start(repo)
            report = server.report(run_id)
        yield SimpleNamespace(
            user=user, report=report, run=user.json("show", run_id), requests=[*models.requests]
        )


def test_each_cli_answers_and_then_votes_on_the_rows_of_the_others(council):
    assert council.report.startswith("# request-changes")
    assert "4 of 4 seats answered" in council.report
    tallies = {
        row["title"]: (len(row["confirmed_by"]), len(row["refuted_by"]))
        for row in council.run["rows"]
    }
    assert tallies == {bug: (3, 0) if cli == "opencode" else (2, 1) for cli, bug in BUGS.items()}
    for cli, own in BUGS.items():
        ballot, *replies = (r.text for r in council.requests if r.script == cli and is_ballot(r))
        assert [own in reply for reply in replies] == [True] * (cli != "opencode")
        assert {bug for bug in BUGS.values() if bug in ballot} == set(BUGS.values()) - {own}
    assert not clis.left_behind(council.user)


def test_no_seat_loads_code_quorum_though_the_cli_alone_does(council):
    user = council.user

    assert {request.script for request in council.requests} == set(clis.CLIS)
    assert not [request for request in council.requests if "q_start" in request.text]
    assert all("mcpServers" in user.models.sent(cli) for cli in clis.CLIS)
    listing = [user.bin / "claude", "mcp", "list"]
    subprocess.run(listing, env=user.env, cwd=user.home, capture_output=True, timeout=60)
    assert user.models.sent("started")
