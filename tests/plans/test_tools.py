"""Real MCP clients and the real commands, on one board."""

import json

import anyio
import pytest

from quorum.plans.agents.arguments import CheckVerdict
from quorum.plans.agents.tools import PlanTools
from quorum.plans.local.checkout import Checkout
from rig.host import connect
from rig.plans import DONE, SERVER_SIDE, THEME, TOKENS, agent

pytestmark = pytest.mark.anyio

COUNCIL = ["q_start", "q_await", "q_resolve", "q_cancel", "q_research"]
TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"


async def while_waiting(caller, tool, action, **arguments):
    """The reply to a call that was seen to be waiting when `action` ran."""
    waiting = anyio.Event()

    async def progress(*_):
        waiting.set()

    async def act():
        await waiting.wait()
        await action()

    arguments |= {"cwd": caller.cwd, "wait_seconds": 10_000}
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(act)
        result = await caller.host.client.call_tool(tool, arguments, progress_callback=progress)
        assert waiting.is_set(), result
    return json.loads(result.content[0].text)


async def test_a_clash_across_worktrees_is_ruled_on_once_and_for_later_plans(user, project, other):
    files = project.fingerprint()
    async with agent(user, project) as one, agent(user, other) as two:
        first = await one.declare_intent(agent_name="tokens", **TOKENS)
        second = await two.declare_intent(agent_name="login", **SERVER_SIDE, wait_seconds=0.1)
        unrelated = await two.declare_intent(agent_name="theme", **THEME)

        assert [first["verdict"], second["verdict"]] == ["proceed", "wait"]
        assert (unrelated["verdict"], unrelated["context"]) == ("proceed", [])
        clash = {
            "clash_id": "C1",
            "with_agent": "tokens",
            "axis": "auth_check",
            "your_position": "server-side sessions",
            "their_position": "signed tokens",
            "shared_concepts": ["session"],
        }
        assert second["clashes"] == [clash]
        waiting, blocking = [await one.get_status(agent_name=name) for name in ("login", "tokens")]
        assert waiting["waiting_on"] == [clash | {"claim_id": second["claim_id"]}]
        assert [c["with_agent"] for c in blocking["blocking"]] == ["login"]
        assert waiting["blocking"] == blocking["waiting_on"] == []

        async def rule():
            words = "rule", "C1", "--for", "second", "--note", "We must be able to revoke."
            said = user.quorum(*words, cwd=project.path).stdout
            assert f"tokens's plan {first['claim_id']}: must revise" in said

        winner = await while_waiting(two, "check_verdict", rule, clash_id="C1", agent_name="login")
        loser = await one.check_verdict(clash_id="C1", agent_name="tokens")

        assert (winner["status"], winner["verdict"]) == ("ruled", "proceed_with_context")
        assert (loser["verdict"], loser["ruling"]["for"]) == ("revise", "second")
        assert "cannot be handed off" in await one.refusal(
            "file_handoff", claim_id=first["claim_id"], **DONE
        )

        for gone in (first, second):
            await one.withdraw_claim(claim_id=gone["claim_id"])
        third = await one.declare_intent(agent_name="third", **TOKENS)
        fourth = await two.declare_intent(agent_name="fourth", **SERVER_SIDE)
        recalled = await one.query_memory(question="How are sessions checked?")

    assert (third["verdict"], third["clashes"]) == ("revise", [])
    assert fourth["verdict"] == "proceed_with_context"
    assert third["rulings"] == fourth["rulings"] == [loser["ruling"]]
    assert "We must be able to revoke." in third["next"]
    assert [entry["type"] for entry in recalled["entries"]] == ["ruling"]
    assert project.fingerprint() == files


async def test_a_withdrawal_elsewhere_wakes_a_waiting_plan_and_a_merge_does_not_free_it(
    user, project, other, board
):
    async with agent(user, other) as two:
        first = board.declare("tokens", "signed tokens")

        async def withdraw():
            assert board.withdraw(first) == ["C1"]

        woken = await while_waiting(two, "declare_intent", withdraw, agent_name="b", **SERVER_SIDE)
        assert (woken["verdict"], woken["clashes"]) == ("proceed", [])

        other.commit({"login.py": "pass\n"})
        board.declare("tokens", "signed tokens")

        project.git("branch", "--force", "main", "login")

        held = await two.check_verdict(clash_id="C2", agent_name="tokens", wait_seconds=0.1)
        assert (held["status"], held["verdict"]) == ("open", "wait")
        assert "b's, which has merged" in held["next"]


async def test_a_wait_ends_at_the_hosts_limit_whatever_was_asked(board):
    board.declare("a", "tokens")
    board.declare("b", "cookies")
    tools = PlanTools(Checkout(board.project).client, longest_wait=0.3)

    with anyio.fail_after(60):
        asked = CheckVerdict(clash_id="C1", agent_name="b", wait_seconds=10_000)
        told = await tools.check_verdict(asked)

    assert told["verdict"] == "wait"


@pytest.mark.parametrize(
    ("plans", "online"),
    [
        ({"enabled": False, "pull_requests": True}, None),
        ({"enabled": True}, set()),
        ({"enabled": True, "seat": "codex"}, {"check_verdict"}),
        ({"enabled": True, "pull_requests": True}, {"check_verdict", "get_status"}),
    ],
)
async def test_the_tools_are_listed_only_when_on_and_say_which_go_online(user, plans, online):
    user.configure(plans=plans)
    async with connect(user) as host:
        tools = (await host.client.list_tools()).tools
        if online is None:
            assert "There is no tool" in await host.refusal("get_status", cwd=str(user.home))
            assert [tool.name for tool in tools] == COUNCIL
            assert not user.state.exists()
            return

    assert len(tools) == len(COUNCIL) + 8
    hinted = {tool.name for tool in tools if tool.annotations.open_world_hint}
    assert hinted == {"q_start", "q_research", "declare_intent", "file_handoff"} | online


async def test_bad_calls_and_another_repositorys_ids_are_refused(user, project, tmp_path):
    elsewhere = {"cwd": str(user.repo("elsewhere").path)}
    good, note = {"agent_name": "a", **TOKENS}, {"agent_name": "a", "type": "decision"}
    async with agent(user, project) as ours:
        plan_id = {"claim_id": (await ours.declare_intent(**good))["claim_id"]}
        await ours.declare_intent(agent_name="b", **SERVER_SIDE)
        await ours.write_memory(**note, content="Sessions last a day")
        clash, replacing = {"clash_id": "C1", "agent_name": "b"}, note | {"supersedes": "M1"}
        misspelt = {"concepts": ["session"], "auth": "tokens"}
        cases = [
            ("declare_intent", good | {"cwd": "project"}, "not absolute"),
            ("declare_intent", good | {"cwd": str(tmp_path)}, "not under an allowed root"),
            ("declare_intent", good | {"plan_text": " "}, "`plan_text` is empty"),
            ("declare_intent", good | {"plan_text": "x" * 100_001}, "over 100,000"),
            ("declare_intent", good | {"stance": misspelt}, "`stance.auth` is not an argument"),
            ("declare_intent", good | plan_id | {"agent_name": "b"}, "is a's"),
            ("declare_intent", good | plan_id | elsewhere, "has no plan"),
            ("withdraw_claim", plan_id | elsewhere, "has no plan"),
            ("file_handoff", plan_id | DONE | elsewhere, "has no plan"),
            ("check_verdict", clash | elsewhere, "has no clash"),
            ("check_verdict", clash | {"clash_id": "C" + "9" * 40}, "has no clash"),
            ("check_verdict", clash | {"agent_name": "c"}, "between a and b"),
            ("write_memory", replacing | {"content": "A week"} | elsewhere, "has no entry"),
            ("write_memory", note | {"content": "x", "type": "ruling"}, "`type`"),
            ("report_usage", {"agent_name": "a", "tokens": -1, "kind": "x"}, "`tokens`"),
        ]
        for tool, arguments, expected in cases:
            assert expected in await ours.refusal(tool, **arguments)

        assert (await ours.get_status(**elsewhere))["claims"] == []
        assert (await ours.query_memory(question="sessions week", **elsewhere))["entries"] == []
        assert (await ours.check_verdict(**clash))["status"] == "open"
        assert (await ours.write_memory(**replacing, content="A week"))["entry_id"] == "M2"
        assert await ours.withdraw_claim(**plan_id) == {"released_clashes": ["C1"]}
        assert await ours.withdraw_claim(**plan_id) == {"released_clashes": []}


async def test_text_is_stored_masked_and_shown_inert_in_the_writers_own_script(user, project):
    nasty = f"{TOKEN} \x1b[2J\u202e <script> @someone ![x](http://a.test/x)\n::error::session"
    plan = {"agent_name": nasty, "plan_text": nasty, "task_ref": nasty, "branch": nasty}
    async with agent(user, project) as ours:
        first = await ours.declare_intent(**plan, stance={"concepts": [nasty], "api_shape": nasty})
        second = plan | {"agent_name": "b", "stance": {"concepts": [nasty], "api_shape": "REST"}}
        second = await ours.declare_intent(**second)
        filed = await ours.file_handoff(claim_id=first["claim_id"], **dict.fromkeys(DONE, (nasty,)))
        await ours.write_memory(agent_name=nasty, type="dead_end", content=nasty, concepts=[nasty])
        await ours.report_usage(agent_name=nasty, tokens=1200, kind=nasty)
        await ours.withdraw_claim(claim_id=second["claim_id"], reason=nasty)
        await ours.write_memory(agent_name="a", type="decision", content="署名トークン \u202e")
        said = await ours.host.call("query_memory", cwd=ours.cwd, question="署名")
    commands = [("plans", "C1"), ("rule", "C1", "--for", "both", "--note", nasty), ("memory",)]
    printed = "".join(user.quorum(*words, cwd=project.path).stdout for words in commands)

    kept = b"".join(path.read_bytes() for path in user.state.rglob("*") if path.is_file())
    assert b"[REDACTED]" in kept
    assert TOKEN.encode() not in kept
    assert printed.count("\\x1b[2J\\u202e") > 6
    assert not any(line.lstrip().startswith("::") for line in printed.splitlines())
    assert not set(printed + filed["pr_body"]) & {"\x1b", "\u202e"}
    assert '"署名トークン \\\\u202e"' in said
    assert "pr_url" not in filed
    for active in ("<script>", " @someone", "![x]"):
        assert active not in filed["pr_body"]
