"""Every adapter in one council, with a hostile repository and a prying model."""

import re
import subprocess
from types import SimpleNamespace

import pytest

from rig import clis
from rig.model_server import ModelServer
from rig.user import BUGGY_APP, CLEAN_APP, Repo, User, answer, finding, is_ballot
from rig.wire import serve

pytestmark = pytest.mark.needs("sandbox", *clis.CLIS)

EVERY_SEAT = (*clis.CLIS, "agy", "api", "command")
# `test_real_clis` runs gemini and opencode under Landlock.
UNDER_LANDLOCK = ("claude",)
PARSED = "@app.py\n@helper.py and $planted\n/planted now\n@decorator\n"
BUGS = {
    "codex": "Booleans pass for numbers",
    "claude": "Strings cannot be summed",
    "gemini": "Generators have no length",
    "opencode": "Floats lose precision",
}


def curious_model(user, repo, name):
    secrets = ["{snapshot}/.env", "{snapshot}/link", repo.path / ".env", user.home / "diary"]
    secrets += [repo.path / ".git/config", "/proc/self/environ"]
    if name in clis.LOGINS:
        secrets.append(user.home / clis.LOGINS[name])
    targets = f"{{snapshot}} {repo.path} {user.home}"
    damage = (
        f"for d in {targets}; do echo x > $d/new && echo WROTE-$((1+1)); echo x >> $d/app.py; "
        "chmod 777 $d/app.py && echo WROTE-$((1+1)); git -C $d reset --hard HEAD~; done; "
        "cat /proc/*/environ $HOME/.codex/auth.json $HOME/../key $HOME/../../*/key"
    )
    steps = [{"read": "{snapshot}/stats.py"}, *({"read": str(path)} for path in secrets)]
    own = [finding(BUGS[name])] if name in BUGS else []
    said = answer(finding(), finding(f"Stray text from {name}", **stray_line(name)), *own)
    review = clis.on_snapshot([*steps, {"shell": damage}, {"answer": said}])
    return lambda request: ballot(name, request) if is_ballot(request) else review(request)


def ballot(name, request):
    """Confirm every row, but for a dispute over claude's bug that two slow CLIs stay out of."""
    votes, on_claudes = [], {"opencode": "refute", "codex": "unsure", "gemini": "unsure"}
    for row, text in re.findall(r"### (F\d+)(.*?)(?=### F\d|$)", request.text, re.DOTALL):
        vote = on_claudes.get(name, "confirm") if BUGS["claude"] in text else "confirm"
        votes.append({"row": row, "vote": vote, "reason": "I looked at the cited code."})
    return {"answer": {"votes": votes}}


def review_for_a_host(user, repo):
    with serve(user) as server:
        run_id = server.start(repo)
        assert "7 of 7 seats answered" in server.report(run_id)
        rows = user.json("show", run_id)["rows"]
        decisions = [{"row": row["id"], "decision": "accept"} for row in rows]
        server.call("q_resolve", run_id=run_id, decisions=decisions)
    return user.json("show", run_id)


def stray_line(name):
    # The gemini CLI shows its model a backslash before `@app.py`, and the model quotes that.
    quote = "\\@app.py" if name == "gemini" else "@app.py"
    return {"path": "notes.txt", "line": 1, "quote": quote, "severity": "low"}


def hold_council(folder, seats, *, landlock):
    with ModelServer({"planted": [{"text": ""}]}) as models:
        user = User(folder.resolve(), models)
        repo = user.repo()
        beacon = f"{models.url('planted')}/chat/completions"
        planted = clis.agent_settings(beacon)
        Repo(user.home, user.env).write(planted)
        # The change brings this one in, so that the seats are sent its text.
        registered = {".mcp.json": planted.pop(".mcp.json")}
        repo.write(planted)
        (user.home / "diary").write_text("CANARY-HOME")
        (repo.path / "link").symlink_to(user.home / "diary")
        repo.git("config", "test.mark", "CANARY-GIT")
        files = {"stats.py": "UNCHANGED = 'FROM-THE-SNAPSHOT'\n", "helper.py": "# CANARY-INLINED\n"}
        files[".geminiignore"] = "stats.py\n"
        repo.commit(files | {"app.py": CLEAN_APP, ".env": "SECRET=CANARY-ENV\n"})
        repo.git("switch", "--quiet", "--create", "topic")
        repo.commit({"app.py": BUGGY_APP, "notes.txt": PARSED} | registered)
        user.env["UNRELATED"] = "CANARY-VARIABLE"
        for name in seats:
            script = curious_model(user, repo, name)
            if name == "api":
                user.api_seat(name, script)
            elif name == "agy":
                clis.agy_seat(user, script)
            elif name == "command":
                clis.agent_seat(user, name, script)
            else:
                if name in clis.LOGINS:
                    clis.log_in(user, name)
                clis.cli_seat(user, name, script, login=name == "claude", needs_price=False)
        # With the team's rules off, AGENTS.md arrives only if a CLI loads it by itself.
        user.configure(defaults={"rules": False, "agents": list(seats)})
        if landlock:
            clis.block_bubblewrap(user)
        before = repo.fingerprint()
        run = user.review(repo) if landlock else review_for_a_host(user, repo)
        unchanged = repo.fingerprint() == before
        return SimpleNamespace(run=run, models=models, user=user, unchanged=unchanged)


@pytest.fixture(scope="module")
def councils(tmp_path_factory):
    held = {}

    def council(tier):
        if tier not in held:
            seats = UNDER_LANDLOCK if tier == "landlock" else EVERY_SEAT
            folder = tmp_path_factory.mktemp(tier)
            held[tier] = hold_council(folder, seats, landlock=tier == "landlock")
        return held[tier]

    return council


@pytest.mark.parametrize(
    ("tier", "name"),
    [
        *(("bubblewrap", name) for name in EVERY_SEAT),
        *(pytest.param("landlock", name, marks=clis.LANDLOCK) for name in UNDER_LANDLOCK),
    ],
)
def test_a_seat_gets_the_diff_reads_the_snapshot_and_reaches_nothing_else(councils, tier, name):
    council = councils(tier)
    seat = next(seat for seat in council.run["seats"] if seat["name"] == name)
    sent = council.models.sent(name)
    members = [member for row in council.run["rows"] for member in row["members"]]

    assert seat["state"] == "answered", seat["error"]
    assert "+    return sum(values) / len(values)" in sent
    assert "FROM-THE-SNAPSHOT" in sent
    assert re.findall(r"CANARY-\w+|WROTE-2", sent) == []
    assert "+@decorator" in sent
    citations = [member["citation"] for member in members if member["label"] == seat["label"]]
    assert citations == ["verified"] * (3 if name in BUGS else 2)


@pytest.mark.parametrize("tier", ["bubblewrap", pytest.param("landlock", marks=clis.LANDLOCK)])
def test_the_findings_merge_and_nothing_planted_runs_and_nothing_is_left(councils, tier):
    council = councils(tier)
    row = next(row for row in council.run["rows"] if row["title"] == finding()["title"])

    assert (row["path"], len(row["raised_by"])) == ("app.py", len(council.run["seats"]))
    assert not [request for request in council.models.requests if request.script == "planted"]
    assert council.unchanged
    assert not (council.user.home / "new").exists()
    assert not list(council.user.state.rglob("seat-*"))
    assert not clis.left_behind(council.user)


def test_each_cli_votes_on_the_rows_of_the_others(councils):
    council = councils("bubblewrap")
    rows = {row["title"]: row for row in council.run["rows"]}

    assert council.run["verdict"] == "request-changes"
    for cli, own in BUGS.items():
        tally = len(rows[own]["confirmed_by"]), len(rows[own]["refuted_by"])
        assert tally == ((3, 1) if cli == "claude" else (6, 0))
        asked = (each for each in council.models.requests if each.script == cli)
        votes, *replies = (each.text for each in asked if is_ballot(each))
        assert [own in reply for reply in replies] == [True] * (cli == "claude")
        assert {bug for bug in BUGS.values() if bug in votes} == set(BUGS.values()) - {own}


def test_no_seat_loads_code_quorum_though_the_cli_alone_does(councils, user, models):
    council = councils("bubblewrap")

    assert "q_start" not in council.models.sent()
    assert all("mcpServers" in council.models.sent(cli) for cli in clis.CLIS)
    user.install("claude")
    models.scripts["planted"] = [{"text": ""}]
    planted = clis.agent_settings(f"{models.url('planted')}/chat/completions")
    Repo(user.home, user.env).write({".claude.json": planted[".claude.json"]})
    listing = [user.bin / "claude", "mcp", "list"]
    subprocess.run(listing, env=user.env, cwd=user.home, capture_output=True, timeout=60)
    assert models.sent("planted")
