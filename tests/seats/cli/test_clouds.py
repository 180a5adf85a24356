"""The real claude and gemini, switched to a cloud whose endpoint is the scripted server."""

import shutil
from pathlib import Path

import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Answer
from quorum.seats.ask import ask
from rig import clis
from rig.user import answer

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox", "claude", "gemini")]

AWS = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1"}
AWS |= {"AWS_EC2_METADATA_DISABLED": "true"}


def cloud_seat(user, monkeypatch, script, variables, **entry):
    user.install("claude")
    user.models.scripts["claude"] = script
    user.env |= variables
    user.add_seat("claude", **{"base_url": user.models.url("claude"), "env": [*variables]} | entry)
    return clis.seat_request(user, monkeypatch, "claude")


async def test_a_cloud_seat_needs_no_login_is_metered_and_keeps_an_answer_past_the_cap(
    user, models, monkeypatch
):
    variables = {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_API_KEY": clis.KEY}
    request = cloud_seat(user, monkeypatch, [{"answer": answer()}], variables)
    request.progress.dollars_left = lambda: 0.001

    assert (await ask(request, Answer)).summary

    assert (request.seat.metered, "cloud account" in request.seat.route) == (True, True)
    assert request.progress.usage.cost_usd > 0.001
    assert all(clis.KEY in str(sent.headers) for sent in models.requests)


async def test_bedrock_signs_with_the_profile_in_a_listed_aws_folder(user, server, monkeypatch):
    (user.home / ".aws").mkdir()
    profile = "[default]\naws_access_key_id = DUMMYID\naws_secret_access_key = dummy\n"
    (user.home / ".aws/credentials").write_text(profile)
    server.replies["/v1/model/us.anthropic.claude-opus-5-6/invoke-with-response-stream"] = (403, {})
    entry = {"base_url": server.url, "model": "claude-opus-5-6", "read_paths": ["~/.aws"]}
    request = cloud_seat(user, monkeypatch, [], AWS, **entry)

    with pytest.raises(SeatError, match="cloud's credentials"):
        await ask(request, Answer)

    assert any("Credential=DUMMYID/" in str(authorization) for _, authorization in server.asked)


async def test_a_switch_that_is_off_leaves_the_seat_on_its_login(user, monkeypatch):
    with pytest.raises(SeatError, match="no login"):
        cloud_seat(user, monkeypatch, [], AWS | {"CLAUDE_CODE_USE_BEDROCK": "0"})


async def test_a_switch_that_did_not_arrive_does_not_fall_back_to_the_login(user, monkeypatch):
    clis.log_in(user, "claude")

    with pytest.raises(SeatError, match="CLAUDE_CODE_USE_BEDROCK is not set"):
        cloud_seat(user, monkeypatch, [], {}, env=list(AWS))


@pytest.mark.needs("pnpm")
async def test_gemini_as_pnpm_installs_it_goes_to_vertex_and_leaves_a_private_key_alone(
    user, models, monkeypatch
):
    user.env |= {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GEMINI_API_KEY": "PRIVATE-KEY"}
    clis.cli_seat(user, "gemini", [{"answer": answer()}], env=["GOOGLE_GENAI_USE_VERTEXAI"])
    (user.bin / "gemini").unlink()
    # `.ci/run` installs it there, since the tests have no network.
    user.env["PATH"] += f":{Path(shutil.which('pnpm')).parents[3]}/pnpm/bin"
    request = clis.seat_request(user, monkeypatch, "gemini")

    await ask(request, Answer)

    assert "cloud account" in request.seat.route
    assert {sent.headers["x-goog-api-key"] for sent in models.requests} == {clis.KEY}
