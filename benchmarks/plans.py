"""Declaring a plan on a full board, against the server's own start-up."""

import itertools
import json
import os
import random
import time
from functools import partial
from unittest.mock import patch

from measuring import Figure, machine, project, side_by_side, timed

from quorum.git.project import find_project
from quorum.plans.local.checkout import Checkout
from quorum.plans.records import MemoryEntry
from quorum.plans.storage import entries
from rig.user import SCRIPTS
from rig.wire import serve

MEMORIES, PLANS = 10_000, 200
SERVER = SCRIPTS / "quorum-mcp", "--plans"
WORDS = [f"word{number}" for number in range(5000)]
# As in real text, a few words are in most entries.
FREQUENCIES = list(itertools.accumulate(1 / (rank + 5) for rank in range(len(WORDS))))


def measure():
    chance = random.Random(0)

    def text(length):
        return " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=length))

    with machine() as user:
        repo = project(user)
        board = Checkout(find_project(repo.path)).client.board
        with patch.dict(os.environ, user.env, clear=True), board.write() as store:
            for _ in range(MEMORIES):
                entry = MemoryEntry(
                    type="discovery", agent="earlier", content=text(30), written_at=0
                )
                entries.add(store, entry)

        def start():
            started = time.perf_counter()
            with serve(user, *SERVER) as fresh:
                fresh.request("tools/list")
                return time.perf_counter() - started

        with serve(user, *SERVER) as server:
            call, names = partial(server.call, cwd=str(repo.path)), itertools.count()

            def declare():
                concepts = [f"topic{number}" for number in chance.sample(range(100), 2)]
                stance = {"concepts": concepts, "data_access": chance.choice(["sql"] * 9 + ["orm"])}
                plan = {"agent_name": f"agent {next(names)}", "plan_text": text(40)}
                return json.loads(call("declare_intent", **plan, stance=stance))

            for _ in range(PLANS):
                assert declare()["context"]
            ours, start_up = side_by_side(partial(timed, declare), start, samples=9)
    what = f"`declare_intent` among {PLANS} plans and {MEMORIES:,} memories, against start-up"
    yield Figure(what, ours, start_up, 0.1)
