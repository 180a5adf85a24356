"""Tasks in the store of release 0.1.0, as that release wrote them."""

import json
import sqlite3
from contextlib import closing

import pytest

from rig.releases import restore_store


@pytest.mark.needs("sandbox")
def test_they_open_and_finish_and_what_they_spent_is_unknown(queue, user):
    repo = queue.repo
    repo.git("switch", "--quiet", "--create", "quorum/task-4")
    head = repo.commit({"reviewed.txt": "1\n"})
    repo.git("switch", "--quiet", "main")
    begun = {"base": queue.start, "agent": "hand-4", "authors": {"hand": "command"}}
    stored = {
        2: {"status": "open", "body": "echo 1 > open.txt"},
        3: {"status": "open", "depends_on": [1], "blocked_by": 1, "reason": "Task 1 was cancelled"},
        4: {"status": "parked", "resume_as": "in-review", "request": "retry", "turn": 2}
        | {"branch": "quorum/task-4", "head": head, "pushed": head}
        | begun,
        5: {"status": "working", "body": "echo 1 > begun.txt", "branch": "quorum/task-5"} | begun,
    }
    restore_store(user, "0.1.0")
    with closing(sqlite3.connect(user.state / "quorum.db")) as db, db:
        template = json.loads(db.execute("SELECT record FROM tasks").fetchone()[0])
        for number, fields in stored.items():
            task = template | fields | {"id": number}
            db.execute(
                "INSERT INTO tasks VALUES (:project, :id, :status, :blocked_by, 0, :request, :all)",
                task | {"all": json.dumps(task, separators=(",", ":"))},
            )

    before = queue.json("status", "--json")
    assert [task["id"] for task in before["attention"]] == [3, 4]
    assert all(task["command"] for task in before["attention"])
    assert [task["usage"]["cost_usd"] for task in before["next"] + before["active"]] == [0, None]
    assert before["usage"]["cost_usd"] is None

    queue.serve("--cap", "1")

    assert sorted(queue.merges()) == [2, 4, 5]
