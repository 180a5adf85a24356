"""Thirty servers are killed at seeded random moments of a two-round council, on one store."""

import json
import random
import re
import sqlite3
import time
from contextlib import closing, suppress

from measuring import Figure, machine, project, review, timed

from rig import clis
from rig.user import answer, eventually, finding, is_ballot, voter
from rig.wire import serve

KILLS = 30
DELAYS = {"first": 0.05, "second": 0.2, "third": 0.35}
BUGS = {"first": "Division by zero", "second": "Strings are summed", "third": "Generators lack len"}


def measure():
    with machine() as user:
        clis.agent_seat(user, "first", model)
        clis.agent_seat(user, "second", model)
        user.api_seat("third", model)
        repos = [
            project(user, f"project{n}", change={"app.py": f"marker_{n} = 1\n"})
            for n in range(KILLS + 1)
        ]
        with serve(user) as server:
            whole = timed(review, server, repos.pop(), DELAYS)
        rng, left, stored = random.Random(0), 0, set()
        for repo in repos:
            stored |= kill(user, repo, after=rng.uniform(0, whole))
            left += len(survivors(user))
        stored |= answers(user)
        user.models.requests.clear()
        runs, unfinished = resume_all(user)
        asked = {(marker(r.text), r.script, stage_of(r)) for r in user.models.requests}
        final = answers(user)
    # Shows that the log and the store name calls alike, so that a repeat would be seen.
    assert asked & calls_of(final)
    yield Figure(f"Processes left 5 s after {KILLS} SIGKILLs", left, None, 0, "")
    yield Figure(f"Of {len(stored)} stored answers, lost", len(stored - final), None, 0, "")
    yield Figure("Of those, asked for again", len(asked & calls_of(stored)), None, 0, "")
    yield Figure(f"Of {runs} stored runs, not finished by resuming", unfinished, None, 0, "")


def model(request):
    said = answer(finding(BUGS[request.script], line=1, quote=None))
    return voter(said, "confirm")(request) | {"delay": DELAYS[request.script]}


def kill(user, repo, after):
    """Returns the answers that were in the store just before."""
    with serve(user) as server:
        arguments = {"workflow": "review", "cwd": str(repo.path)}
        server.begin("tools/call", name="q_start", arguments=arguments)
        time.sleep(after)
        stored = answers(user)
        server.process.kill()
    return stored


def survivors(user):
    with suppress(AssertionError):
        eventually(lambda: not clis.left_behind(user), seconds=5)
    return clis.left_behind(user)


def resume_all(user):
    runs = [run["run_id"] for run in user.json("runs", "--limit", KILLS + 1)]
    with serve(user) as server:
        for run_id in runs:
            server.call("q_start", resume=run_id)
        for run_id in runs:
            server.report(run_id)
    finished = [
        run["state"] == "done" and [len(row["confirmed_by"]) for row in run["rows"]] == [2, 2, 2]
        for run in user.json("runs", "--limit", KILLS + 1)
    ]
    return len(runs), finished.count(False)


def answers(user):
    query = "SELECT parts, record FROM calls JOIN diffs USING (run_id) WHERE state = 'answered'"
    with closing(sqlite3.connect(f"file:{user.state}/quorum.db?mode=ro", uri=True)) as db:
        return {(marker(diff), record) for diff, record in db.execute(query)}


def marker(text):
    return re.search(r"marker_\d+", text)[0]


def stage_of(request):
    return "examine" if is_ballot(request) else "find"


def calls_of(stored):
    calls = ((name, json.loads(record)) for name, record in stored)
    return {(name, call["seat"], call["stage"]) for name, call in calls}
