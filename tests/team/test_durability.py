"""Two processes on one database: races, SIGKILL, and a restart of PostgreSQL."""

import itertools
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import httpx
import pytest

from rig.postgres import quick_cluster
from rig.team import DATABASES, REPOSITORY, TeamServer, post_tool, tool_result
from rig.team_load import clash, plan_on, race
from rig.user import eventually

ON_BOARD = {"repository": REPOSITORY}


@pytest.fixture(params=DATABASES)
def server(request, tmp_path):
    """Its `cluster` is the test's own, or None on SQLite."""
    with ExitStack() as stack:
        cluster = request.param == "postgres" and stack.enter_context(closing(quick_cluster()))
        settings = {"database_url": cluster.url()} if cluster else {}
        server = stack.enter_context(TeamServer(tmp_path, processes=2, **settings))
        server.cluster = cluster
        yield server
    assert not any("Traceback" in process.printed for process in server.processes)


@pytest.mark.parametrize("database", DATABASES)
def test_of_twelve_clients_that_race_across_two_processes_exactly_one_proceeds(tmp_path, database):
    with TeamServer(tmp_path, database, processes=2) as server:
        racers = [server.person(f"racer{n}", "acme", process=n % 2) for n in range(12)]

        for number in range(2):
            assert race(racers, f"concept{number}") == ["proceed"] + ["wait"] * 11
    assert not any("Traceback" in process.printed for process in server.processes)


class Load:
    """Declares plans and makes rules through one process, and keeps what was acknowledged."""

    def __init__(self, person, done):
        self.person, self.done, self.plans, self.rules = person, done, [], []

    def run(self):
        for number in itertools.count():
            name = f"{self.person.email} {number}"
            with suppress(httpx.TransportError):
                self._declare(name)
                self._rule(name)
            if self.done.wait(0.25):
                return

    def _declare(self, name):
        reply = post_tool(self.person.agent, "declare_intent", agent_name="a", **plan_on(name, "x"))
        if reply.status_code != 503:
            text, failed = tool_result(reply)
            assert not failed or "cannot use its database" in text
            self.plans += [] if failed else [json.loads(text)["claim_id"]]

    def _rule(self, name):
        rule = {"always": name, "concepts": ["rules"]}
        reply = self.person.browser.post("/api/board/rulings", params=ON_BOARD, json=rule)
        assert reply.status_code in (201, 404, 503), reply.text
        self.rules += [(reply.json()["ruling_id"], name)] if reply.status_code == 201 else []

    def let_more_through(self):
        wanted = len(self.rules) + 2
        eventually(lambda: len(self.rules) >= wanted)


def test_sigkill_and_a_restart_of_postgresql_lose_nothing_and_waiters_get_their_ruling(server):
    ann, bob = (server.person(name, "acme", process=1) for name in ("ann", "bob"))
    cut_off = server.person("cat", "acme", process=0)
    bobs, cats, done = clash(ann, bob, "session"), clash(ann, cut_off, "invoice"), threading.Event()
    loads = [Load(server.person(f"load{n}", "acme", process=n % 2), done) for n in range(4)]
    bob.agent.headers["User-Agent"] = "codex-mcp-client/1"

    with ThreadPoolExecutor(8) as pool, ExitStack() as stack:
        stack.callback(done.set)
        lasting = pool.submit(bob.call, "check_verdict", **bobs, wait_seconds=100)
        broken = pool.submit(cut_off.call, "check_verdict", **cats, wait_seconds=100)
        eventually(lambda: server.open_waits(0) == server.open_waits(1) == 1)
        writers = [pool.submit(load.run) for load in loads]
        loads[0].let_more_through()

        server.processes[0].stop(signal.SIGKILL)
        assert isinstance(broken.exception(), httpx.TransportError)
        # As behind a load balancer, the agent's next call reaches the other process.
        cut_off.agent.base_url = server.processes[1].url
        repeated = pool.submit(cut_off.call, "check_verdict", **cats, wait_seconds=100)
        eventually(lambda: server.open_waits(1) == 2)
        loads[1].let_more_through()
        if server.cluster:
            server.cluster.crash()
            assert server.client(1).get("/health").status_code == 503
            server.cluster.start()
            loads[1].let_more_through()
        done.set()

        for asked, choice in ((bobs, "second"), (cats, "first")):
            path = f"/api/board/clashes/{asked['clash_id']}/ruling"
            assert ann.browser.post(path, params=ON_BOARD, json={"for": choice}).status_code == 201
        assert lasting.result(30)["verdict"] == "proceed_with_context"
        assert repeated.result(30)["verdict"] == "revise"
        for writer in writers:
            writer.result()

    plans = {plan["claim_id"] for plan in ann.call("get_status")["claims"]}
    listed = ann.browser.get("/api/board/rulings", params=ON_BOARD).json()
    rulings = {ruling["ruling_id"]: ruling["summary"] for ruling in listed}
    for load in loads:
        assert set(load.plans) <= plans
        assert all(text in rulings[ruling] for ruling, text in load.rules)
