import itertools
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress

import httpx
import pytest
from sqlalchemy import select

from quorum.plans.rules.handoff import Handoff
from quorum.plans.service import finishing
from quorum.team.database.tables import outbox
from rig.integrations import ON_BOARD, Company, ok
from rig.plans import TOKENS
from rig.postgres import quick_cluster
from rig.team import DATABASES, STRICTEST, TeamServer
from rig.user import PATIENCE_SECONDS, eventually

QUICK = {"processes": 2, "send_seconds": 5, "poll_seconds": 1}


def test_a_crash_between_sending_and_recording_repeats_nothing(tmp_path):
    with TeamServer(tmp_path, STRICTEST, **QUICK) as server, Company(server, tmp_path) as company:
        ok(company.link_github().connect_notion())
        _, pull = company.in_review("dark")
        told = company.declare("tokens", TOKENS)
        company.push("tokens")
        all_sent, killed = threading.Barrier(4, timeout=PATIENCE_SECONDS), threading.Event()

        def withhold_reply():
            all_sent.wait()
            killed.wait(PATIENCE_SECONDS)

        company.services.after(company.github, "POST", "/pulls", withhold_reply)
        company.services.after(company.github, "POST", "/comments", withhold_reply)
        company.services.after(company.notion, "POST", "/pages", withhold_reply)

        company.bob.board().call(finishing.hand_off, told["claim_id"], Handoff("Tokens"))
        company.rule("Colours come from tokens")
        all_sent.wait()
        for process in server.processes:
            process.stop(signal.SIGKILL)
        killed.set()
        with server.team.database.reading() as db:
            assert len(db.execute(select(outbox)).all()) == 3
        # No delivery tells of this merge, since no server is running.
        company.close_pull(pull)
        server.spawn().wait_until_ready()
        company.use(process=2)
        company.drain()
        eventually(lambda: len(company.plans) == 1)

        assert [len(each.conversation) for each in company.github.pulls.values()] == [1, 0]
        assert [row["Kind"] for row in company.notion.decisions.rows()].count("Ruling") == 1
        assert company.plans[0]["pr_url"].endswith("/pull/2")


@pytest.mark.parametrize("database", DATABASES)
def test_sigkill_and_a_restart_of_postgresql_under_load_lose_no_entry(database, tmp_path):
    with (
        closing(quick_cluster()) if database == "postgres" else nullcontext() as cluster,
        TeamServer(tmp_path, database, **QUICK, **_address(cluster)) as server,
        Company(server, tmp_path, process=1) as company,
        ThreadPoolExecutor() as pool,
    ):
        ok(company.link_github().connect_notion())
        _, pull = company.in_review("dark")
        acknowledged, numbers, done = [], itertools.count(), threading.Event()

        def rule_until_done(browser):
            while not done.wait(0.3):
                rule = {"always": f"Rule {next(numbers)}.", "concepts": ["theme"]}
                with suppress(httpx.TransportError):
                    if browser.post("/api/board/rulings", params=ON_BOARD, json=rule).is_success:
                        acknowledged.append(f"design for theme: {rule['always']}")

        def let_more_through():
            wanted = len(acknowledged) + 4
            eventually(lambda: len(acknowledged) >= wanted)

        browsers = [server.person("cat", company.org, process=n).browser for n in (0, 1)]
        writers = [pool.submit(rule_until_done, browser) for browser in browsers]
        try:
            let_more_through()
            eventually(lambda: pull.conversation)
            server.processes[0].stop(signal.SIGKILL)
            let_more_through()
            if cluster:
                cluster.crash()
                cluster.start()
                let_more_through()
        finally:
            done.set()
        for writer in writers:
            writer.result()
        company.drain()
        stored = ok(company.admin.get("/api/board/rulings", params=ON_BOARD))

    rulings = [ruling["summary"] for ruling in stored]
    assert set(acknowledged) <= set(rulings)
    assert Counter(row["Text"] for row in company.notion.decisions.rows()) == Counter(rulings)
    assert [c["body"].splitlines()[0].partition("** ")[2] for c in pull.conversation] == rulings


def _address(cluster):
    return {"database_url": cluster.url(), "secret_key": "k" * 32} if cluster else {}
