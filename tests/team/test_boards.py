"""Boards through the API: when one is made and removed, and how its lists are paged."""

import functools
import subprocess
import threading

import anyio
import pytest
from bs4 import BeautifulSoup

from quorum.core.system.threads import queue_for, run_quick
from quorum.plans.service import memory
from quorum.team.errors import NoSuchThing
from rig.plans import SERVER_SIDE, THEME, TOKENS, judge
from rig.team import REPOSITORY, TeamServer, on_both_databases
from rig.user import eventually

ON_BOARD = {"repository": REPOSITORY}


@on_both_databases
def test_only_a_write_makes_a_board_and_an_administrator_removes_an_empty_one(server, org):
    ann, admin = server.person("ann", org), server.person("admin", org, "admin")

    def boards():
        return [each["repository"] for each in ann.agent.get("/api/boards").json()]

    assert "has no board for acme/shop" in ann.call("get_status")["notes"][-1]
    assert ann.call("query_memory", question="sessions")["entries"] == []
    assert "has no plan" in ann.refusal("withdraw_claim", claim_id="1")
    assert ann.agent.post("/api/calls/rulings", json=ON_BOARD).json() == []
    assert boards() == []

    told, late = ann.call("declare_intent", agent_name="a", **TOKENS), ann.board("a")
    ann.call("write_memory", agent_name="a", type="decision", content="Use UTC")
    ann.call("withdraw_claim", claim_id=told["claim_id"])
    assert admin.browser.delete("/api/board", params=ON_BOARD).status_code == 409
    ann.browser.delete("/api/board/memory/M1", params=ON_BOARD)
    assert "Remove this board" in admin.browser.get("/board").text
    assert "Remove this board" not in ann.browser.get("/board").text
    assert admin.browser.post("/board/removal", params=ON_BOARD).status_code == 303
    assert boards() == []
    with pytest.raises(NoSuchThing, match="has just been removed"):
        late.call(memory.write, "decision", "This must not vanish unsaid")


@on_both_databases
def test_events_and_memory_are_read_page_by_page(server, org):
    ann = server.person("ann", org)
    for number in range(6):
        ann.board("a").call(memory.write, "decision", f"Note {number}")

    def ids(path, name, **query):
        return [each[name] for each in ann.agent.get(path, params=ON_BOARD | query).json()]

    assert ids("/api/board/events", "event_id", after=1, limit=3) == ["E2", "E3", "E4"]
    assert ids("/api/board/events", "event_id", after=0, limit=2) == ["E1", "E2"]
    assert ids("/api/board/events", "event_id", limit=2) == ["E5", "E6"]
    assert ids("/api/board/memory", "entry_id", offset=4) == ["M2", "M1"]


def test_unchecked_plans_are_judged_by_themselves_once_the_seat_is_back(tmp_path, models):
    models.scripts["judge"] = lambda _: {"status": 401}
    seat = {"seat_model": "judge", "seat_base_url": f"{models.url('judge')}/v1"}
    with TeamServer(tmp_path, **seat) as server:
        ann, bob = server.person("ann", "acme"), server.person("bob", "acme")
        ann.call("declare_intent", agent_name="a", **TOKENS)
        told = bob.call("declare_intent", agent_name="b", **THEME)
        assert (told["verdict"], told["unchecked"]) == ("proceed", True)
        assert "proceeding, unchecked" in bob.browser.get("/board").text

        asked, models.scripts["judge"] = len(models.requests), judge(lambda *_: "clash")

        eventually(lambda: len(models.requests) > asked)
        eventually(lambda: bob.call("get_status")["waiting_on"])
        assert "proceeding, unchecked" not in bob.browser.get("/board").text


@pytest.mark.anyio
async def test_one_boards_queue_does_not_hold_up_anothers():
    order, release = [], threading.Event()

    async def call(board):
        queue_for(board)
        await run_quick(lambda: (order.append(board), release.wait()))
        release.set()

    async with anyio.create_task_group() as calls:
        for board in ["busy"] * 20 + ["quiet"]:
            calls.start_soon(call, board)
        await anyio.wait_all_tasks_blocked()
        release.set()

    assert order.index("quiet") <= 3


def test_every_reply_has_fields_and_every_example_runs(shared_servers):
    server = shared_servers("sqlite")
    page = BeautifulSoup(server.client().get("/docs").text, "html.parser")
    for operation in page.select(".operation"):
        caption = operation.select(".facts.strong")[-1]
        assert "object" not in caption.text or caption.find_next("dl").dt, operation.summary.text
    examples = [code.text for code in page.select(".operation .command code")]
    assert any("-X PUT" in example and '"content"' in example for example in examples)

    org = server.organisation()
    ann, bob = server.person("ann", org, "admin"), server.person("bob", org)

    @functools.cache
    def fill(**where):
        plan = ann.call("declare_intent", agent_name="a", **TOKENS, **where)["claim_id"]
        bob.call("declare_intent", agent_name="b", **SERVER_SIDE, **where)
        ann.board(**where).call(memory.write, "decision", "A note")
        ann.browser.post("/board/rulings", params=where, data={"always": "x", "concepts": "y"})
        return plan

    for number, example in enumerate(examples):
        # An example that may change its board has one of its own.
        changes_board = "-X " in example and "/api/board" in example
        where = {"repository": f"acme/example{number if changes_board else ''}"}
        ann.board(**where)
        plan = "" if "-X DELETE" in example and "/api/board?" in example else fill(**where)
        variables = {"CODE_QUORUM_TEAM_KEY": ann.key, "REPOSITORY": where["repository"]}
        variables |= {"PLAN": plan, "SESSION": ann.browser.cookies["quorum_session"]}
        command = f"{example} --silent --fail-with-body"
        done = subprocess.run(["sh", "-c", command], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, (example, done.stdout, done.stderr)


def test_a_stream_carries_nothing_more_once_its_key_is_revoked(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    bob.call("declare_intent", agent_name="a", **THEME)

    with ann.agent.stream("GET", "/board/stream", params=ON_BOARD) as stream:
        lines = stream.iter_lines()
        assert THEME["plan_text"] in next(lines)
        [key] = ann.browser.get("/api/me/api-keys").json()
        ann.browser.delete(f"/api/me/api-keys/{key['id']}")
        bob.call("declare_intent", agent_name="b", **TOKENS)

        assert TOKENS["plan_text"] not in "".join(lines)
