import anyio
import pytest
import respx

from quorum.core.errors import UsageError
from quorum.core.settings import load_settings
from quorum.doctor.auth import check_seats
from rig.clis import LOGINS, block_bubblewrap, cli_seat, command_seat, executable, log_in
from rig.seats import become

KEY = "dummy-openrouter-CANARY"


@pytest.fixture
def check(user, monkeypatch):
    def run(*names, host=None):
        become(user, monkeypatch)
        checks = anyio.run(check_seats, load_settings(), list(names), host)
        assert "CANARY" not in str(checks)
        return {each.name: each for each in checks}

    return run


@pytest.mark.needs("codex", "claude", "sandbox")
def test_real_logins_are_found_in_the_sandbox_and_no_prompt_is_sent(user):
    for cli in ("codex", "claude"):
        cli_seat(user, cli, [], login=True)
    user.env |= {"ANTHROPIC_API_KEY": "stray-CANARY", "CODEX_API_KEY": "stray-CANARY"}
    done = user.quorum("auth-check")
    assert done.returncode == 0, done.stdout
    for said in ("through the codex login", "through the claude login", "an expired token passes"):
        assert said in done.stdout

    for cli in ("codex", "claude"):
        (user.home / LOGINS[cli]).write_text("damaged")
    report = user.json("auth-check", "--seat", "Codex", "--seat", "claude", "--host", "both")
    remedies = [each["remedy"] for each in report["checks"] if each["status"] == "fail"]
    assert (report["ok"], remedies) == (False, ["Run `codex login`", "Run `claude auth login`"])
    assert not user.models.requests


@pytest.mark.usefixtures("in_process")
def test_a_hosts_own_seat_is_checked_only_for_others(user):
    refused = user.quorum("auth-check", "--seat", "codex", "--host", "codex")
    assert refused.returncode == 2
    assert "Leave out `--host`" in refused.stderr
    report = user.json("auth-check", "--seat", "codex", "--host", "claude")
    assert [each["name"] for each in report["checks"]] == ["route", "login"]


@pytest.mark.needs("sandbox")
def test_a_key_that_cannot_be_tried_for_free_is_called_unproved(user, check):
    executable(user.bin / "gemini", "#!/bin/sh\nexit 1\n")
    user.add_seat("gemini", backend="gemini-cli")
    assert "GEMINI_API_KEY is not set" in check("gemini")["login"].detail
    user.env["GEMINI_API_KEY"] = KEY
    checks = check("gemini")
    assert "key is valid" in checks["login"].facts["unproved"]
    assert checks["route"].facts["metered"]


@pytest.mark.needs("sandbox")
def test_a_command_seat_is_not_run_but_needs_its_sandbox(user, check):
    command_seat(user, "mine", "raise SystemExit(1)", env=["MY_KEY"])
    assert "MY_KEY is not set" in check("mine")["login"].detail
    block_bubblewrap(user)
    (user.bin / "blocked").mkdir()
    (user.bin / "bwrap").rename(user.bin / "blocked/bwrap")
    user.env["PATH"] = f"{user.bin}/blocked:{user.env['PATH']}"
    assert check("mine")["login"].code == "sandbox"


@pytest.mark.needs("sandbox")
@pytest.mark.parametrize(
    ("rows", "signed_in", "status"),
    [
        (r"gemini-3.8-flash-high\tGemini 3.8 Flash\n", True, "ok"),
        (r"gemini-3.8-flash-high\tGemini 3.8 Flash\n", False, "fail"),
        ("", True, "fail"),
        (r"No models are available\n", True, "fail"),
    ],
)
def test_agy_needs_one_valid_row(user, check, install_agy, rows, signed_in, status):
    install_agy(rows)
    user.add_seat("gemini", backend="agy")
    if signed_in:
        log_in(user, "agy")
    login = check("gemini")["login"]
    assert login.status == status
    assert status == "ok" or "sign in" in login.remedy


@pytest.mark.needs("sandbox")
def test_agys_list_of_models_proves_nothing_about_a_key(user, check):
    executable(user.bin / "agy", "#!/bin/sh\nprintf 'gemini-3.8-flash-high\\tFlash\\n'\n")
    user.add_seat("gemini", api_key_env="MY_KEY")
    user.env["MY_KEY"] = KEY
    assert "key is valid" in check("gemini")["login"].facts["unproved"]


@pytest.mark.needs("sandbox")
@pytest.mark.parametrize("adapter", ["api", "opencode"])
@pytest.mark.parametrize(
    ("status", "left", "code"),
    [(200, None, None), (200, 0, "quota"), (401, None, "auth"), (503, None, "provider")],
)
def test_openrouter_is_asked_about_the_key_and_its_label_is_never_shown(
    user, check, adapter, status, left, code
):
    executable(user.bin / "opencode", "#!/bin/sh\nexit 1\n")
    user.add_seat("seat", adapter=adapter, model="openrouter/vendor/model")
    user.env["OPENROUTER_API_KEY"] = KEY
    with respx.mock as web:
        route = web.get("https://openrouter.ai/api/v1/key")
        route.respond(status, json={"data": {"label": "sk-or-CANARY", "limit_remaining": left}})
        assert check("seat")["login"].code == code
        assert route.calls.last.request.headers["authorization"] == f"Bearer {KEY}"


def test_a_local_server_is_asked_for_its_models_and_gets_no_key(user, check, server):
    user.env["OPENROUTER_API_KEY"] = KEY
    user.add_seat("local", adapter="api", model="qwen3", base_url=server.url)
    assert {each.status for each in check("local").values()} == {"ok"}
    assert server.asked == [("/v1/models", None)]

    user.add_seat("local", adapter="api", model="other", base_url=server.url)
    assert "qwen3:latest" in check("local")["model"].detail
    server.replies["/v1/models"] = (200, {"data": None})
    assert check("local")["model"].status == "warn"
    server.replies["/v1/models"] = (200, "a web page")
    assert "/v1" in check("local")["login"].remedy
    server.shutdown()
    server.server_close()
    assert "Start that server" in check("local")["login"].remedy


def test_local_only_keeps_the_check_on_this_machine(user, check):
    user.env["OPENROUTER_API_KEY"] = KEY
    user.add_seat("remote", adapter="api", model="vendor/model")
    user.configure(local_only=True)
    with respx.mock as web:
        assert check()["roster"].code == "no_seats"
        with pytest.raises(UsageError, match="local_only"):
            check("remote")
        assert not web.calls


@pytest.mark.parametrize(("name", "said"), [("claude", "the host itself"), ("codx", "`codex`")])
def test_the_hosts_own_seat_and_a_misspelt_one_are_refused(check, name, said):
    with pytest.raises(UsageError, match=said):
        check(name, host="claude")
