from concurrent.futures import ThreadPoolExecutor

import pytest

from quorum.team.database import tables
from rig.team import MCP_HEADERS, REPOSITORY, STRICTEST, TeamServer
from rig.team_load import clash
from rig.user import eventually

LIMITS = {"max_body_bytes": 5000, "key_requests_per_minute": 8, "waits_per_person": 1}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with TeamServer(tmp_path_factory.mktemp("limits"), STRICTEST, **LIMITS) as server:
        yield server


@pytest.mark.parametrize("path", ["/mcp", "/api/board/memory", "/sign-in"])
def test_a_body_over_the_limit_is_refused_whether_or_not_it_states_its_length(server, org, path):
    ann = server.person("ann", org)
    ann.call("write_memory", agent_name="a", type="decision", content="x" * 4000)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    options = {"params": {"repository": REPOSITORY}, "headers": MCP_HEADERS}
    options |= {"headers": form} if path == "/sign-in" else {}

    for body in (b"x" * 5001, iter([b"x" * 3000] * 2)):
        reply = ann.agent.post(path, content=body, **options)

        assert reply.status_code == 413
        assert "over 5,000 bytes" in reply.json()["error"]["cause"]


def test_each_key_has_its_own_requests_a_minute(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    for _ in range(4):
        ann.call("get_status")
        assert ann.agent.get("/api/me").status_code == 200

    refused = ann.agent.get("/api/me")

    assert refused.status_code == 429
    assert 0 < int(refused.headers["retry-after"]) <= 60
    assert "over 8 requests in a minute. Try again in" in ann.refusal("get_status")
    assert [each.get("/api/me").status_code for each in (ann.browser, bob.agent)] == [200, 200]
    with server.team.database.writing("test") as db:
        db.execute(tables.allowances.update().values(ends_at=tables.allowances.c.ends_at - 60))
    assert ann.agent.get("/api/me").status_code == 200


def test_a_wait_past_the_limit_is_refused_and_others_still_wait(server, org):
    ann, bob = server.person("ann", org), server.person("bob", org)
    asked = clash(ann, bob, "session")

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(bob.call, "check_verdict", **asked, wait_seconds=50)
        eventually(lambda: server.open_waits() == 1)
        assert "waits open already" in bob.refusal("check_verdict", **asked, wait_seconds=50)
        assert bob.call("check_verdict", **asked)["verdict"] == "wait"
        first = ann.call("check_verdict", **asked, wait_seconds=1)["claim_id"]
        ann.call("withdraw_claim", claim_id=first)
        assert waiting.result()["status"] == "cleared"

    assert server.open_waits() == 0
