"""The team server on PostgreSQL: a declaration as data and waiting calls grow, and a race."""

import itertools
import json
import os
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median
from unittest.mock import patch
from urllib.parse import urlsplit

from measuring import Figure, Skipped, machine, project, side_by_side
from plans import FREQUENCIES, SERVER, WORDS

from quorum.git.project import find_project
from quorum.plans.local.checkout import Checkout
from quorum.plans.records import MemoryEntry
from quorum.plans.storage import entries
from quorum.team.boards import open_board
from rig import postgres
from rig.team import MCP_HEADERS, REPOSITORY, TeamServer, tool_call
from rig.team_load import clash, race
from rig.user import eventually
from rig.wire import serve

BOARDS, MEMORIES_EACH, PLANS, WAITING, CLASHES = 200, 500, 20, 500, 10
RACERS, ROUNDS, SAMPLES = 12, 50, 31
LIMITS = {"waits_per_person": 2 * WAITING, "key_requests_per_minute": 10**6}
# Writing every entry through the product would take minutes, so the other boards get copies.
COPY_MEMORIES = """
    WITH copied AS (
        INSERT INTO memories (project, number, digest, record)
        SELECT %(other)s, number, digest, record FROM memories WHERE project = %(first)s
        RETURNING id, number
    )
    INSERT INTO memory_words
    SELECT copied.id, size, replace(words::text, %(first)s, %(other)s)::tsvector
    FROM copied JOIN memories USING (number) JOIN memory_words ON memory_id = memories.id
    WHERE project = %(first)s
"""
chance = random.Random(0)


def measure():
    if not postgres.programs():
        yield Skipped("PostgreSQL is not installed")
        return
    with ExitStack() as stack:
        # Unlike the tests' cluster, this one waits for the disk at every commit.
        stack.callback((cluster := postgres.Cluster()).close)
        user = stack.enter_context(machine())

        def server_with(boards, processes):
            (folder := user.home.parent / f"server-{boards}").mkdir()
            options = {"database_url": cluster.new_database(), "processes": processes, **LIMITS}
            return filled(stack.enter_context(TeamServer(folder, **options)), boards)

        ann, small = server_with(BOARDS, 2), server_with(BOARDS // 10, 1)
        local = stack.enter_context(local_board(user))
        declarers = [declarer(call) for call in (ann.call, small.call, local)]
        full, tenth, here = side_by_side(*declarers, samples=SAMPLES)
        size = f"{BOARDS} boards, {BOARDS * MEMORIES_EACH:,} memories"
        yield Figure(f"`declare_intent` over HTTP ({size}), against the local call", full, here, 3)
        yield Figure("The same, against a tenth of the data", full, tenth, 2)
        yield from while_waiting(ann, "on other boards", list(map(name_of, range(1, 101))))
        yield from while_waiting(ann, "on the same board", [REPOSITORY] * CLASHES)
        racers = [ann.server.person(f"racer{n}", ann.org, process=n % 2) for n in range(RACERS)]
        bad = sum(race(racers, f"race{n}").count("proceed") != 1 for n in range(ROUNDS))
        what = f"Of {ROUNDS} races of {RACERS} clients on two processes, without exactly one winner"
        yield Figure(what, bad, None, 0, "")


def while_waiting(ann, where, repositories):
    """All calls wait in the process that declares, and the rulings are made in the other."""
    server, declare = ann.server, declarer(ann.call, plans=0)
    bob, judge = server.person("bob", ann.org), server.person("judge", ann.org, process=1)
    topics = (f"subject{chance.getrandbits(32)}" for _ in itertools.count())
    crowd = [clash(ann, bob, next(topics), repository=name) for name in repositories]
    ruled = [clash(ann, bob, next(topics), repository=REPOSITORY) for _ in range(5)]

    def wake(asked):
        with ThreadPoolExecutor(1) as pool:
            waiter = pool.submit(bob.call, "check_verdict", **asked, wait_seconds=50)
            eventually(lambda: server.open_waits() > WAITING)
            started, path = time.perf_counter(), f"/api/board/clashes/{asked['clash_id']}/ruling"
            judge.browser.post(path, params={"repository": REPOSITORY}, json={"for": "second"})
            assert waiter.result()["status"] == "ruled"
            return time.perf_counter() - started

    idle = [declare() for _ in range(SAMPLES)]
    with ExitStack() as calls:
        for asked in itertools.islice(itertools.cycle(crowd), WAITING):
            calls.enter_context(waiting_call(bob, asked))
        eventually(lambda: server.open_waits() == WAITING)
        busy, slowest = [declare() for _ in range(2 * SAMPLES)], max(map(wake, ruled))
        assert server.open_waits() == WAITING
    eventually(lambda: server.open_waits() == 0)
    idle += [declare() for _ in range(SAMPLES)]
    what = f"`declare_intent` with {WAITING} calls waiting {where}, against none"
    yield Figure(what, median(busy), median(idle), 2)
    yield Figure(f"From a ruling to its waiter's reply, slowest of {len(ruled)}", slowest, None, 1)


@contextmanager
def waiting_call(person, asked):
    """A bare socket, since a client's thread for each call would slow the process that measures."""
    body, url = tool_call("check_verdict", **asked, wait_seconds=100), urlsplit(person.server.url)
    headers = MCP_HEADERS | {
        "Host": url.netloc,
        "Authorization": f"Bearer {person.key}",
        "User-Agent": "codex-mcp-client/1",
        "Content-Length": len(body),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection((url.hostname, url.port)) as connection:
        connection.sendall(f"POST /mcp HTTP/1.1\r\n{head}\r\n{body}".encode())
        yield


def declarer(call, plans=PLANS):
    """Put plans on a board, and return what times one more. That one is withdrawn again."""
    names = itertools.count()

    def declare():
        concepts = [f"topic{number}" for number in chance.sample(range(100), 2)]
        plan = {"plan_text": text(40), "stance": {"concepts": concepts, "data_access": "sql"}}
        return call("declare_intent", agent_name=f"agent {next(names)}", **plan)

    def sample():
        started = time.perf_counter()
        told = declare()
        seconds = time.perf_counter() - started
        assert told["verdict"].startswith("proceed")
        call("withdraw_claim", claim_id=told["claim_id"])
        return seconds

    found = [found for _ in range(plans) for found in declare()["context"]]
    assert not plans or any("entry_id" in each for each in found)
    return sample


def filled(server, boards):
    ann = server.person("ann", "acme")
    first, *others = (ann.board(repository=name_of(number)).record for number in range(boards))
    remember(open_board(server.team, first))
    with server.team.database.writing("filling") as db:
        for other in others:
            db.exec_driver_sql(COPY_MEMORIES, {"first": first.id, "other": other.id})
        # PostgreSQL does this by itself within a minute, which would change it in mid-run.
        db.exec_driver_sql("ANALYZE")
    return ann


@contextmanager
def local_board(user):
    repo = project(user)
    with patch.dict(os.environ, user.env, clear=True):
        remember(Checkout(find_project(repo.path)).client.board)
    with serve(user, *SERVER) as server:
        yield lambda tool, **given: json.loads(server.call(tool, cwd=str(repo.path), **given))


def remember(board):
    with board.write() as store:
        for _ in range(MEMORIES_EACH):
            entry = MemoryEntry(type="discovery", agent="earlier", content=text(30), written_at=0)
            entries.add(store, entry)


def name_of(number):
    return f"acme/other{number}" if number else REPOSITORY


def text(length):
    return " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=length))
