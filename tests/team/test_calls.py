"""The route behind `quorum team join`. It is not in the OpenAPI file, so it is fuzzed here."""

import json

from quorum.plans.access import calls
from rig.plans import THEME
from rig.team import REPOSITORY

WRITES = {"declare", "hand_off", "report_branches", "retire", "withdraw"}
WRITES |= {"write_memory", "report_usage"}
BRANCH = {"name": "topic", "start": "a" * 40}
ODD = {str: ["", "\0\ud800", "x" * 11_000], int: [-1, 2**63, float("nan")]}


def usual_arguments(name, claim_id):
    usual = dict.fromkeys(["text", "question", "content", "reason", "worktree"], "Dark theme")
    usual |= {"offset": 0, "limit": 5, "tokens": 5, "after": 0, "seconds": 0, "concepts": ["theme"]}
    usual |= {"claim_id": claim_id, "clash_id": "C1", "kind": "decision", "supersedes": "M1"}
    usual |= {
        "intent": {"plan": "Add a theme", "stance": THEME["stance"], "claim_id": claim_id},
        "origin": {"worktree": "/shop", "branch": BRANCH, "session": "ours"},
        "handoff": {"changed": "The theme"},
        "interest": {"claim_id": claim_id, "clash_id": "C1", "seen": 0},
        "branch": BRANCH,
        "news": [{"claim_id": claim_id, "was": BRANCH, "now": BRANCH}],
    }
    return {each: usual[each] for each in calls.arguments_of(calls.CALLS[name]).model_fields}


def spoiled(value):
    """Yield copies of the value, each with one odd leaf."""
    if isinstance(value, dict):
        yield from (value | {key: odd} for key, each in value.items() for odd in spoiled(each))
    elif isinstance(value, list):
        yield from ([odd] for odd in spoiled(value[0]))
    else:
        yield from ODD[type(value)]


def send(person, name, arguments):
    body = json.dumps({"repository": REPOSITORY, "agent": "a", "arguments": arguments})
    headers = {"Content-Type": "application/json"}
    return person.agent.post(f"/api/calls/{name}", content=body, headers=headers).status_code


def test_odd_arguments_never_fail_the_server(server, org):
    member = server.person("member", org)
    for name in calls.CALLS:
        claim_id = member.call("declare_intent", agent_name="a", **THEME)["claim_id"]
        for arguments in spoiled(usual_arguments(name, claim_id)):
            assert send(member, name, arguments) < 500, (name, str(arguments)[:500])
        assert send(member, "overview", {}) == 200


def test_a_viewer_only_reads_and_nobody_rules(server, org):
    admin, viewer = server.person("admin", org, "admin"), server.person("viewer", org, "viewer")
    stranger = server.person("stranger", server.organisation(), "admin")
    admin.call("write_memory", agent_name="a", type="decision", content="Dark theme")
    claim_id = None
    for name in calls.CALLS:
        if not claim_id:
            claim_id = admin.call("declare_intent", agent_name="a", **THEME)["claim_id"]
        arguments = usual_arguments(name, claim_id)
        if "claim_id" in arguments:
            assert send(stranger, name, arguments) == 404, name
        assert (send(viewer, name, arguments) == 403) == (name in WRITES), name
        assert send(admin, name, arguments) == (404 if "clash_id" in arguments else 200), name
        claim_id = None if name in WRITES else claim_id
    assert send(admin, "rule_always", {"text": "UTC", "concepts": ["time"], "note": ""}) == 404


def test_only_a_commit_id_is_kept_for_git(server, org):
    member = server.person("member", org)
    for start, status in (("--output=notes", 422), ("0" * 40, 200)):
        origin = {"branch": {"name": "topic", "start": start}}
        assert send(member, "declare", {"intent": {"plan": "Theme"}, "origin": origin}) == status
