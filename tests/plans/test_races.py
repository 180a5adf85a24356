"""Twelve servers declare clashing plans at one moment."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from rig.plans import judge
from rig.wire import serve


def test_of_twelve_processes_exactly_one_proceeds_by_words_or_with_a_slow_judge(user, project):
    user.configure(plans={"enabled": True})
    start = threading.Barrier(12)

    def race(repo, concepts):
        def declare(server, number):
            stance = {"concepts": concepts, "data_access": f"store {number}" if concepts else None}
            plan = {"plan_text": f"Use store number{number} {concepts}", "stance": stance}
            start.wait(60)
            said = server.call(
                "declare_intent", cwd=str(repo.path), agent_name=f"a{number}", **plan
            )
            return json.loads(said)

        told = list(pool.map(declare, servers, range(12)))

        assert sorted(each["verdict"] for each in told) == ["proceed"] + ["wait"] * 11
        assert len({clash["with_agent"] for each in told for clash in each["clashes"]}) == 1

    with ExitStack() as stack, ThreadPoolExecutor(12) as pool:
        servers = list(pool.map(lambda _: stack.enter_context(serve(user)), range(12)))
        # The first round also races to create the store.
        for number in range(3):
            race(project, [f"cache{number}"])

        user.api_seat("judge", judge(lambda *_: "clash", delay=0.3))
        user.configure(plans={"enabled": True, "seat": "judge"})
        for name in ("second", "third"):
            race(user.repo(name), [])
