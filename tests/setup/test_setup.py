import tomllib

import pytest

from quorum.core.errors import UsageError
from quorum.setup import seat_settings
from rig.clis import cli_seat, executable, log_in
from rig.seats import become

ROWS = r"claude-opus\tOpus\ngemini-4-pro-high\tGemini 4 Pro\ngemini-4-pro-low\tGemini 4 Pro\n"


def seats(user):
    return tomllib.loads(user.settings_path.read_text())["seats"]


@pytest.mark.usefixtures("in_process")
def test_a_script_sets_a_seat_and_is_told_what_overrides_it(user):
    user.env["CODE_QUORUM_CODEX_MODEL"] = "other"
    done = user.quorum("setup-models", "--seat", "Codex", "--model", "gpt-x", "--effort", "High")
    assert (done.returncode, seats(user)) == (0, {"codex": {"model": "gpt-x", "effort": "high"}})
    assert "CODE_QUORUM_CODEX_MODEL is set" in done.stderr
    assert "`codex` is not installed" in done.stderr
    user.quorum("setup-models", "--seat", "codex", "--model", "", "--disable")
    assert seats(user) == {"codex": {"effort": "high", "disabled": True}}
    assert user.quorum("setup-models", "--model", "gpt-x").returncode == 2


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        ("codx", {"model": "x"}, "`codex`"),
        ("codex", {"effort": "minimal"}, "low, medium"),
        ("codex", {"model": "--yolo"}, "not a model id"),
        ("codex", {"model": "sk-or-v1-" + "0123456789abcdef" * 4}, "may be a key"),
    ],
)
def test_a_choice_that_the_seat_cannot_honour_is_not_written(user, monkeypatch, name, values, said):
    executable(user.bin / "codex", "#!/bin/sh\n")
    become(user, monkeypatch)
    with pytest.raises(UsageError, match=said):
        seat_settings.change_seat(name, values)
    assert not user.settings_path.exists()


@pytest.mark.usefixtures("in_process")
def test_one_openrouter_key_makes_three_vendors_and_is_not_stored(user, project):
    user.env["OPENROUTER_API_KEY"] = "dummy-CANARY"
    user.add_seat("or-google", adapter="api", model="google/my-choice")
    assert "billed" in user.quorum("setup-models", "--openrouter").stdout
    models = [entry["model"] for entry in seats(user).values()]
    assert len({model.split("/")[0] for model in models}) == 3
    assert "google/my-choice" in models
    assert "CANARY" not in user.settings_path.read_text()
    preview = user.quorum("q-review", "--dry-run", cwd=project.path).stdout
    assert all(model in preview for model in models)


@pytest.mark.usefixtures("in_process")
def test_a_local_server_needs_only_its_address_if_it_has_one_model(user, server):
    address = f"127.0.0.1:{server.server_port}"
    assert user.quorum("setup-models", "--local", address).returncode == 0
    entry = {"adapter": "api", "base_url": server.url, "model": "qwen3:latest"}
    assert seats(user) == {"local": entry}
    server.replies["/v1/models"][1]["data"].append({"id": "llama"})
    assert "qwen3:latest, llama" in user.quorum("setup-models", "--local", address).stderr


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("local", "http://server.invalid/v1"),
        ("local", "http://me:CANARY@localhost/v1"),
        ("local", "http://localhost/v1?key=CANARY"),
        ("local", "http://localhost:CANARY"),
        ("codex", "http://localhost/v1"),
    ],
)
def test_a_local_seat_is_local_holds_no_key_and_replaces_no_other(user, monkeypatch, name, url):
    become(user, monkeypatch)
    with pytest.raises(UsageError) as caught:
        seat_settings.add_local_seat(name, url, {"model": "m"})
    assert "CANARY" not in str(caught.value)
    assert not user.settings_path.exists()


@pytest.mark.needs("codex", "claude", "sandbox")
@pytest.mark.parametrize(
    ("host", "cli", "listed"),
    [("claude", "codex", "gpt-5.5"), ("codex", "claude", "claude-haiku-5-5")],
)
def test_the_wizard_lists_the_real_models_and_passes_over_the_host(user, host, cli, listed):
    for name in (host, cli):
        cli_seat(user, name, [], login=True)
    answers = ["99", "y", "2", "hihg", "y", "2", "high", "n", "n"]
    done = user.quorum("setup-models", "--host", host, stdin="\n".join(answers) + "\n")
    assert done.returncode == 0, done.stderr
    assert listed in done.stdout
    assert f"   2  {seats(user)[cli]['model']}\n" in done.stdout
    assert (seats(user)[cli]["effort"], "model" in seats(user)[host]) == ("high", False)
    assert not user.models.requests


def test_the_wizard_disables_a_failing_seat_and_adds_new_ones(user, server):
    user.add_seat("broken", adapter="api", model="m", base_url=f"{server.url}/wrong")
    answers = ["perhaps", "y", "y", "y", server.url, "", "32000", "Mine"]
    done = user.quorum("setup-models", "--host", "both", stdin="\n".join(answers) + "\n")
    assert done.returncode == 0, done.stderr
    assert seats(user).keys() == {"broken", "mine", *seat_settings.OPENROUTER_COUNCIL}
    assert seats(user)["broken"]["disabled"]
    assert seats(user)["mine"]["context_tokens"] == 32000


def test_a_wizard_without_input_names_the_flags_and_writes_nothing(user):
    done = user.quorum("setup-models", "--host", "claude")
    assert (done.returncode, "--seat NAME" in done.stderr) == (2, True)
    assert not user.settings_path.exists()


@pytest.mark.needs("sandbox")
@pytest.mark.usefixtures("in_process")
def test_setup_agy_explains_each_step_and_writes_only_our_settings(user, install_agy):
    absent = user.quorum("setup-agy")
    assert (absent.returncode, "antigravity.google" in absent.stdout) == (1, True)
    install_agy(ROWS)
    signed_out = user.quorum("setup-agy")
    assert (signed_out.returncode, "Run `agy` and sign in" in signed_out.stdout) == (1, True)
    assert not user.settings_path.exists()

    log_in(user, "agy")
    user.add_seat("gemini", backend="gemini-cli", model="gemini-3.1-pro-preview", disabled=True)
    its_files = set(user.home.glob(".gemini/**/*"))
    assert "`gemini-4-pro-low`" in user.quorum("setup-agy", "--model", "gemini-4-pro-lo").stderr
    done = user.quorum("setup-agy")
    assert (done.returncode, "may suspend the account" in done.stdout) == (0, True)
    entry = {"backend": "agy", "model": "gemini-4-pro-high", "disabled": False}
    assert (seats(user), set(user.home.glob(".gemini/**/*"))) == ({"gemini": entry}, its_files)
