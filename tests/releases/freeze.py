"""Writes the folder of a new release: `uv run pytest -n0 tests/releases/freeze.py`.

Every plan is retired first, since an open one would go idle and change what is printed.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import quorum
from rig.plans import DONE, SERVER_SIDE, TOKENS, Board, finish
from rig.queue import Queue
from rig.releases import offered, offered_to_teams
from rig.seats import become
from rig.team import REPOSITORY, TeamServer
from rig.user import BUGGY_APP, answer, finding, voter

FOLDER = Path(__file__).parent / quorum.__version__
PRINTED = ["runs --json", "rule --list --json", "plans --log --json", "memory sessions --json"]
PRINTED += ["task-list", "log"]
REPLIES = ["/api/me", "/api/boards"]
REPLIES += [f"/api/board/{n}?repository={REPOSITORY}" for n in ("rulings", "memory", "events")]


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        # The search index's own tables hold these rows, and it cannot take them while it is made.
        return "\n".join(
            s for s in db.iterdump() if not s.startswith('INSERT INTO "memory_index" ')
        )


def as_words(lists):
    return {name: " ".join(words) for name, words in lists.items()}


def use_one_machine(user):
    queue = Queue(user)
    queue.file("echo 1 > one.txt", "Add a file")
    queue.serve()
    queue.file("echo 2 > two.txt", "Add another", depends_on=[1])

    repo = queue.repo
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"app.py": BUGGY_APP})
    style = finding("The name is vague", severity="low", line=1, quote="def mean(values):")
    user.api_seat("first", voter(answer(finding(), style), "confirm"))
    run_id = user.review(repo)["run_id"]
    user.quorum("resolve", run_id, "F2", "--dismiss", "--reason", "It is the usual word.")
    repo.commit({"README.md": "# Means\n"})
    user.api_seat("first", voter(answer(), "confirm"))
    assert user.review(repo)["rows"][0]["status"] == "still-open"

    board = Board(repo)
    first, second = board.declare("a", "tokens"), board.declare("b", "cookies")
    board.rule(second, "first", "They need no store.")
    board.hand_off(first)
    board.merge(first)
    board.withdraw(second)
    user.quorum("memory", "--add", "Sessions expire hourly.", cwd=repo.path)
    return {line: json.loads(queue.quorum(*line.split()).stdout) for line in PRINTED}


def use_a_team(server):
    admin, member = server.person("admin", "acme", "admin"), server.person("member", "acme")
    first = admin.call("declare_intent", agent_name="a", **TOKENS)["claim_id"]
    second = member.call("declare_intent", agent_name="b", **SERVER_SIDE)["claim_id"]
    ruling = {"params": {"repository": REPOSITORY}, "json": {"for": "first", "note": "No store."}}
    admin.browser.post("/api/board/clashes/C1/ruling", **ruling).raise_for_status()
    admin.call("file_handoff", claim_id=first, **DONE)
    admin.call("withdraw_claim", claim_id=first, reason="Done elsewhere.")
    member.call("withdraw_claim", claim_id=second, reason="It lost.")
    texts = {path: member.agent.get(path).raise_for_status().text for path in REPLIES}
    replies = {path: json.loads(text.replace(server.url, "")) for path, text in texts.items()}
    return {
        # Without its prefix, no scanner takes this made-up key for a leak.
        "sample": member.key.removeprefix("cqk_"),
        "replies": replies,
        "offered": as_words(offered_to_teams(server)),
    }


def test_freeze(user, tmp_path, monkeypatch):
    assert not FOLDER.exists(), "Raise the version first"
    become(user, monkeypatch)
    (tmp_path / "team").mkdir()
    with TeamServer(tmp_path / "team") as server:
        files = {"team.json": use_a_team(server), "team.sql": dump(server.team.database.path)}
    files |= {"printed.json": use_one_machine(user), "store.sql": dump(user.state / "quorum.db")}
    files |= {"offered.json": as_words(finish(offered, user))}

    FOLDER.mkdir()
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (FOLDER / name).write_text(text.replace(str(user.home), "{HOME}") + "\n")
