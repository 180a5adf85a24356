import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import anyio
import pytest

from quorum.plans.service import status
from quorum.plans.service.watching import Interest, wait_for_plan
from rig.plans import THEME, finish
from rig.team import REPOSITORY, call_tool, on_both_databases
from rig.team_load import clash, plan_on
from rig.user import eventually

ON_BOARD = {"repository": REPOSITORY}


@contextmanager
def waiting(person, tool, **asked):
    """Yield what gives the reply. A call that is never woken outlasts that one's patience."""
    with ThreadPoolExecutor(1) as pool:
        before = person.server.open_waits()
        reply = pool.submit(call_tool, person.agent, tool, **asked, wait_seconds=50)
        eventually(lambda: person.server.open_waits() > before)
        yield lambda: reply.result(30)[0]


@on_both_databases
def test_a_declaration_that_waits_goes_on_once_its_rival_is_withdrawn(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    first = ann.call("declare_intent", agent_name="a", **plan_on("session", "tokens"))

    with waiting(bob, "declare_intent", agent_name="b", **plan_on("session", "cookies")) as reply:
        ann.call("withdraw_claim", claim_id=first["claim_id"])
        assert '"proceed' in reply()


def test_the_plan_that_proceeds_hears_that_its_clash_has_cleared(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    asked = clash(ann, bob, "session")

    with waiting(ann, "check_verdict", **asked) as reply:
        bob.call("withdraw_claim", claim_id=bob.call("check_verdict", **asked)["claim_id"])
        assert '"cleared"' in reply()


def test_a_key_that_is_revoked_during_a_wait_is_not_told_the_ruling(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)

    with waiting(bob, "check_verdict", **clash(ann, bob, "session")) as reply:
        bob.browser.delete(f"/api/me/api-keys/{bob.member.key_id}")
        ruling = {"for": "first", "note": "Confidential"}
        ann.browser.post("/api/board/clashes/C1/ruling", params=ON_BOARD, json=ruling)
        assert reply().startswith("The key is not known here")


@on_both_databases
def test_only_news_of_its_own_plan_wakes_a_waiter(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    asked = [clash(ann, bob, concept) for concept in ("session", "invoice")]
    board, plans = bob.board(), [bob.call("check_verdict", **each)["claim_id"] for each in asked]
    seen = board.call(status.overview).last_event

    async def watch():
        first, second = (
            asyncio.create_task(
                board.run(wait_for_plan, Interest(plan, each["clash_id"], seen), 50)
            )
            for plan, each in zip(plans, asked, strict=True)
        )
        ann.call("declare_intent", agent_name="other", **THEME)
        ann.browser.post("/api/board/clashes/C2/ruling", params=ON_BOARD, json={"for": "both"})
        with anyio.fail_after(30):
            assert await second
        await anyio.sleep(0.3)
        assert first.cancel()
        with pytest.raises(asyncio.CancelledError):
            await first

    finish(watch)
