import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from rig.host import Host
from rig.plans import DONE, SERVER_SIDE, THEME, TOKENS
from rig.team import MCP_HEADERS, REPOSITORY, on_both_databases, post_tool
from rig.user import eventually

ON_BOARD = {"repository": REPOSITORY}


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_real_client_gets_the_eight_tools_and_their_replies(server, org, mode):
    ann = server.person("ann", org)
    headers = {"Authorization": f"Bearer {ann.key}"}

    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        tools, host = (await client.list_tools()).tools, Host(client)
        told = json.loads(await host.call("declare_intent", agent_name="a", **TOKENS, **ON_BOARD))
        refusal = await host.refusal("get_status", cwd="/tmp")

    assert len(tools) == 8
    for tool in tools:
        assert "repository" in tool.input_schema["required"]
        assert "cwd" not in tool.input_schema["properties"]
    assert told["verdict"] == "proceed"
    assert "`cwd` is not an argument" in refusal


def test_the_second_plan_waits_until_a_person_rules_and_the_loser_must_revise(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    first = ann.call("declare_intent", agent_name="claude", **TOKENS)
    second = bob.call("declare_intent", agent_name="claude", **SERVER_SIDE)
    asked = {"clash_id": "C1", "agent_name": "claude"}

    assert (first["verdict"], second["verdict"]) == ("proceed", "wait")
    assert second["clashes"][0]["with_owner"] == ann.email
    assert second["next"].endswith(bob.board().page_url("C1"))
    assert "quorum rule" not in second["next"]
    with ThreadPoolExecutor(1) as pool:
        before = server.open_waits()
        waiting = pool.submit(bob.call, "check_verdict", **asked, wait_seconds=50)
        eventually(lambda: server.open_waits() > before)
        ruling = {"for": "second", "note": "We must revoke."}
        ruled = ann.browser.post("/api/board/clashes/C1/ruling", params=ON_BOARD, json=ruling)
        woken = waiting.result(30)

    assert ruled.status_code == 201
    assert (woken["status"], woken["verdict"]) == ("ruled", "proceed_with_context")
    assert woken["ruling"]["ruled_by"] == ann.email
    assert ann.call("check_verdict", **asked)["verdict"] == "revise"


def test_every_spelling_of_a_remote_is_one_board_and_its_password_is_not_kept(server, org):
    ann = server.person("ann", org)
    spellings = [
        "Acme/Shop",
        "git@github.com:acme/shop.git",
        "https://ann:hunter2@git.example/acme/shop/",
    ]

    written = [
        ann.call("write_memory", repository=name, agent_name="a", type="decision", content=name[:3])
        for name in spellings
    ]

    assert [entry["entry_id"] for entry in written] == ["M1", "M2", "M3"]
    assert [board["repository"] for board in ann.agent.get("/api/boards").json()] == [REPOSITORY]
    assert "git remote get-url" in ann.refusal("get_status", repository="/home/ann/shop")
    assert "hunter2" not in ann.refusal("get_status", repository="https://ann:hunter2@git.example")


def test_only_its_owner_changes_a_plan_and_an_administrator_only_in_the_browser(server, org):
    ann, admin = server.person("ann", org), server.person("admin", org, "admin")
    ours = {"claim_id": ann.call("declare_intent", agent_name="claude", **TOKENS)["claim_id"]}
    path = f"/api/board/plans/{ours['claim_id']}"

    assert ann.email in admin.refusal("declare_intent", agent_name="claude", **THEME, **ours)
    assert "Only its owner" in admin.refusal("file_handoff", **DONE, **ours)
    assert "Only its owner" in admin.refusal("withdraw_claim", **ours)
    assert admin.browser.post(f"{path}/merge", params=ON_BOARD).status_code == 403
    assert admin.agent.post(f"{path}/withdrawal", params=ON_BOARD).status_code == 403
    assert "Tokens" in ann.call("file_handoff", **DONE, **ours)["pr_body"]
    assert admin.browser.post(f"{path}/withdrawal", params=ON_BOARD).status_code == 200
    assert ann.call("get_status")["claims"] == []


def test_a_viewers_first_use_makes_no_board(server, org):
    viewer, ann = server.person("viewer", org, "viewer"), server.person("ann", org)

    assert "has no board for acme/shop" in viewer.call("get_status")["notes"][-1]
    assert "A viewer can only read" in viewer.refusal("declare_intent", agent_name="a", **TOKENS)
    assert ann.agent.get("/api/boards").json() == []


def test_a_key_that_an_agent_writes_down_is_masked(server, org):
    ann = server.person("ann", org)

    ann.call("write_memory", agent_name="a", type="discovery", content=f"Connect with {ann.key}")

    [entry] = ann.call("query_memory", question="connect")["entries"]
    assert entry["content"].startswith("Connect with")
    assert ann.key[4:] not in entry["content"]


@on_both_databases
def test_awkward_text_is_stored_or_refused_and_never_a_fault(server, org):
    ann = server.person("ann", org)

    for text in ("\0", "a\0b", "'); DROP TABLE claims; --", "\\", "%_", "語" * 200, "x" * 9000):
        plan = {"plan_text": text, "stance": {"concepts": [text[:200]]}, "task_ref": text[:200]}
        ann.call("declare_intent", agent_name=text[:200], **plan, branch=text[:200])
        ann.call("write_memory", agent_name="a", type="decision", content=text)
        ann.call("query_memory", question=text)
        assert "has no plan" in ann.refusal("withdraw_claim", claim_id=text)
        assert "has no clash" in ann.refusal("check_verdict", clash_id=text, agent_name="a")
        assert "does not name a repository" in ann.refusal("get_status", repository=text)
    assert "over 100,000" in ann.refusal("declare_intent", agent_name="a", plan_text="x" * 100_001)
    assert "Use `get_status`" in ann.refusal("get_stats")
    assert post_tool(ann.agent, "query_memory", question="\ud800").status_code in (200, 400)
    for body in (b"", b"{", b"\xff", b"[]", b"null", b"[" * 100_000, b'{"jsonrpc": "2.0"}'):
        for version in ("2025-06-18", "2026-07-28"):
            headers = MCP_HEADERS | {"MCP-Protocol-Version": version}
            assert ann.agent.post("/mcp", content=body, headers=headers).status_code == 400, body[
                :9
            ]
