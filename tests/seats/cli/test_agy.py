"""The agy adapter, against a stand-in that plays what others have reported of that CLI."""

import json
import shlex
from dataclasses import replace

import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Answer
from quorum.seats.ask import ask
from rig import clis
from rig.user import answer

pytestmark = [pytest.mark.anyio, pytest.mark.needs("sandbox")]


def reading(path):
    return clis.on_snapshot([{"read": path}, {"answer": answer()}])


async def failure(request):
    with pytest.raises(SeatError) as raised:
        await ask(request, Answer)
    return raised.value


def ending_with(user, monkeypatch, **result):
    event = json.dumps({"event": "result", "result": {"status": "SUCCESS", **result}})
    clis.executable(user.bin / "agy", f"#!/bin/sh\nprintf '%s\\n' {shlex.quote(event)}\n")
    clis.log_in(user, "agy")
    user.add_seat("gemini", backend="agy")
    return clis.seat_request(user, monkeypatch, "gemini")


async def test_a_good_read_counts_and_its_token_cannot_be_read(user, models, monkeypatch):
    token = str(user.home / clis.LOGINS["agy"])
    steps = [{"read": "{snapshot}/app.py"}, {"read": token}, {"answer": answer()}]
    clis.agy_seat(user, clis.on_snapshot(steps))
    request = replace(clis.seat_request(user, monkeypatch, "agy"), must_read=True)

    await ask(request, Answer)

    assert set(request.progress.opened) == {"app.py"}
    assert "CANARY" not in models.sent()


async def test_a_version_that_refuses_a_flag_is_told_to_update(user, monkeypatch):
    request = ending_with(user, monkeypatch)
    clis.executable(user.bin / "agy", "#!/bin/sh\necho 'unknown flag: --settings' >&2; exit 2\n")
    error = await failure(request)
    assert (error.code, "up to date" in error.remedy) == ("crashed", True)


async def test_a_read_without_output_has_failed_unless_the_file_is_not_there(user, monkeypatch):
    clis.agy_seat(user, reading("{snapshot}/gone.py"))
    assert await clis.ask_seat(user, monkeypatch, "agy")

    clis.agy_seat(user, reading("app.py"))
    assert (await failure(clis.seat_request(user, monkeypatch, "agy"))).code == "unread"


async def test_a_turn_that_a_denial_ended_names_the_denied_action(user, monkeypatch):
    denied = [{"action": "read_file", "display_name": "WORDS-OF-THE-MODEL"}]

    error = await failure(ending_with(user, monkeypatch, response="", denied_actions=denied))

    assert error.cause == "It stopped without an answer after it was denied `read_file`"


async def test_an_answer_stands_after_a_denied_command_and_its_usage_has_the_cached_tokens(
    user, monkeypatch
):
    usage = {"input_tokens": 10, "cache_read_tokens": 90, "output_tokens": 4}
    result = {"structured_output": answer(), "denied_actions": [{"action": "command"}]}
    request = ending_with(user, monkeypatch, usage=usage, **result)

    await ask(request, Answer)

    assert (request.progress.usage.input_tokens, request.progress.usage.cached_tokens) == (100, 90)


@pytest.mark.parametrize(("status", "code"), [(401, "auth"), (429, "rate_limit")])
async def test_it_reports_the_status_that_it_logs(user, monkeypatch, status, code):
    clis.agy_seat(user, [{"status": status}])

    assert (await failure(clis.seat_request(user, monkeypatch, "agy"))).code == code
