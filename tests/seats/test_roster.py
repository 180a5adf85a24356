import json
import sys
from pathlib import Path

import pytest

from quorum.core.errors import UsageError
from quorum.core.settings import load_settings
from quorum.sandbox import programs
from quorum.seats import roster
from quorum.seats.cli import codex, keychain
from rig import clis
from rig.seats import become

REMOTE = {"adapter": "api", "model": "big", "base_url": "https://gateway.example/v1"}


@pytest.fixture(autouse=True)
def bare_machine(user, monkeypatch):
    become(user, monkeypatch)
    monkeypatch.setattr(programs, "_folders", lambda near: [user.bin])


def install(user, name, login=None):
    (user.bin / name).write_text("#!/bin/sh\n")
    (user.bin / name).chmod(0o755)
    if login:
        (user.home / login).parent.mkdir()
        (user.home / login).write_text("{}")


@pytest.fixture
def both(user):
    install(user, "codex", ".codex/auth.json")
    install(user, "claude", ".claude/.credentials.json")


def choose(**options):
    return roster.choose(load_settings(), **options)


def names(**options):
    return [seat.name for seat in choose(**options).seats]


def refusal(**options):
    with pytest.raises(UsageError) as caught:
        choose(**options)
    return str(caught.value)


def test_with_nothing_installed_the_ways_to_get_a_seat_are_named(monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "a key alone chooses no metered seat")
    empty = choose()
    assert (empty.seats, empty.notes) == ([], [])
    said = str(roster.no_seats(empty))
    assert all(way in said for way in ("codex", "OPENROUTER_API_KEY", "--agent openrouter/"))


def test_the_default_is_every_installed_or_configured_seat_but_the_hosts_own(user, both):
    user.api_seat("local", [])
    user.add_seat("second", adapter="claude")
    assert names() == ["codex", "claude", "local", "second"]
    assert names(host="claude") == ["codex", "local"]
    assert "host itself" in refusal(agents=["second"], host="claude")


def test_a_seat_without_a_login_is_skipped_unless_it_has_an_entry_or_is_asked_for(user):
    install(user, "codex")
    assert names() == []
    assert "codex login" in choose().notes[0]
    assert choose(agents=["codex"]).unusable["codex"].code == "auth"
    user.add_seat("claude", effort="high")
    assert (names(), choose().unusable["claude"].code) == (["claude"], "not_installed")


def test_the_metered_gemini_cli_is_used_only_by_choice(user, monkeypatch):
    install(user, "gemini")
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    assert names() == []
    assert 'backend = "gemini-cli"' in choose().notes[0]
    user.add_seat("gemini", backend="gemini-cli")
    assert ([seat.metered for seat in choose().seats], choose().unusable) == ([True], {})


def test_agy_is_asked_only_after_an_opt_in(user):
    install(user, "agy")
    clis.log_in(user, "agy")
    (note,) = choose().notes
    assert names() == []
    assert all(words in note for words in ("may suspend", "quorum setup-agy", "api_key_env"))

    named = choose(agents=["gemini"])
    assert "quorum setup-agy" in named.unusable["gemini"].remedy
    for entry in ({"disabled": True}, {"backend": "gemini-cli"}):
        user.add_seat("gemini", **entry)
        assert roster.recheck(named.seats, load_settings())["gemini"].code == "opt_in"
    user.add_seat("gemini", backend="agy")
    assert (names(), choose().notes, choose().unusable) == (["gemini"], [], {})

    (user.home / clis.LOGINS["agy"]).unlink()
    assert "sign in" in choose().unusable["gemini"].remedy


@pytest.mark.parametrize(("effort", "usable"), [("xhigh", True), ("high", False)])
def test_agy_takes_the_effort_that_its_models_name_ends_in(user, effort, usable):
    install(user, "agy")
    clis.log_in(user, "agy")
    user.add_seat("gemini", model="gemini-4-pro-xhigh", effort=effort)
    assert (not choose().unusable) == usable


@pytest.fixture
def mac_keychain(user, monkeypatch):
    """Plays macOS. Its `security` finds only the item that the returned function stores."""
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(keychain, "sandbox_for", lambda *_: None)

    def store(item, otherwise=44):
        script = f'[ "$*" = "find-generic-password {item}" ] || exit {otherwise}'
        clis.executable(user.bin / "security", f"#!/bin/sh\n{script}\n")

    return store


@pytest.mark.parametrize(
    ("folder", "item", "signed_in"),
    [
        ("", "-s Claude Code-credentials", True),
        ("", "-s Claude Code", True),
        ("", "-s Another program", False),
        ("/profile", "-s Claude Code-credentials-55d68502", True),
        ("/profile", "-s Claude Code-credentials", False),
    ],
)
def test_on_macos_a_signed_out_claude_is_skipped_with_a_note(
    user, monkeypatch, mac_keychain, folder, item, signed_in
):
    install(user, "claude")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", folder)
    mac_keychain(item)
    assert names() == ["claude"] * signed_in
    assert signed_in or "claude auth login" in choose().notes[0]


def test_on_macos_agys_login_is_found_in_the_keychain(user, mac_keychain):
    install(user, "agy")
    user.add_seat("gemini", backend="agy")
    mac_keychain("-s gemini -a antigravity")
    assert choose().unusable == {}
    mac_keychain("-s gemini -a other")
    assert choose().unusable["gemini"].code == "auth"


def test_a_keychain_that_cannot_be_seen_skips_no_seat(user, monkeypatch, mac_keychain):
    def inside_a_hosts_sandbox(*_):
        raise keychain.NoSandbox("It is nested", remedy="Use the helper")

    install(user, "claude")
    mac_keychain("nothing", otherwise=36)
    assert names() == ["claude"]
    mac_keychain("nothing")
    monkeypatch.setattr(keychain, "sandbox_for", inside_a_hosts_sandbox)
    assert names() == ["claude"]


def test_a_key_that_codex_holds_back_is_explained(user, monkeypatch):
    def problem(variable, host):
        user.api_seat("gateway", [], api_key_env=variable)
        return str(choose(host=host).unusable.get("gateway", ""))

    assert "Codex holds back MY_KEY" in problem("MY_KEY", "codex")
    assert "CODE_QUORUM_KEY_1" in problem("MY_KEY", "codex")
    assert "MY_KEY is not set" in problem("MY_KEY", "claude")
    assert "CODE_QUORUM_KEY_1 is not set" in problem("CODE_QUORUM_KEY_1", "codex")
    monkeypatch.setenv("MY_KEY", "forwarded by the user's own server entry")
    assert problem("MY_KEY", "codex") == ""


def test_the_keys_that_count_as_forwarded_are_those_in_the_plugins_list():
    manifest = json.loads((Path(__file__).parents[2] / "plugin/codex.mcp.json").read_text())
    assert set(manifest["mcpServers"]["quorum"]["env_vars"]) >= roster.FORWARDED_KEYS


def test_a_disabled_seat_runs_only_when_named(user, both):
    user.add_seat("codex", disabled=True)
    assert names() == ["claude"]
    assert names(agents=[" Codex", "CODEX"]) == ["codex"]
    listed = [seat.name for seat in roster.configured(load_settings())]
    assert listed == ["codex", "claude", "gemini", "opencode"]


def test_a_flag_overrides_a_variable_which_overrides_the_file(user, monkeypatch):
    def model(**options):
        return choose(agents=["my-codex"], **options).seats[0].model

    user.add_seat("my-codex", adapter="codex")
    assert model() == codex.ADAPTER.default_model
    user.add_seat("my-codex", adapter="codex", model="from-file")
    assert model() == "from-file"
    monkeypatch.setenv("CODE_QUORUM_MY_CODEX_MODEL", "from-variable")
    assert model() == "from-variable"
    assert model(models={"My-Codex": "From-Flag"}) == "From-Flag"


def test_a_bad_effort_fails_that_seat_alone(both, monkeypatch):
    monkeypatch.setenv("CODE_QUORUM_CODEX_EFFORT", "hihg")
    monkeypatch.setenv("CODE_QUORUM_CLAUDE_EFFORT", "High")
    chosen = choose()
    assert (list(chosen.unusable), chosen.seats[1].effort) == (["codex"], "high")
    assert "`high`" in chosen.unusable["codex"].remedy


def test_an_openrouter_seat_is_made_on_the_spot(monkeypatch):
    name = "openrouter/qwen/qwen3-coder:free"
    assert "OPENROUTER_API_KEY" in choose(agents=[name]).unusable[name].remedy
    monkeypatch.setenv("OPENROUTER_API_KEY", "dummy")
    chosen = choose(agents=[name])
    (seat,) = chosen.seats
    assert (seat.model, seat.metered, chosen.unusable) == ("qwen/qwen3-coder:free", True, {})


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"agents": ["cladue"]}, "`claude`"),
        ({"agents": ["qwen/qwen3-coder"]}, "openrouter/VENDOR/MODEL"),
        ({"models": {"codx": "x"}}, "`codex`"),
        ({"models": {"codex": " "}}, "codex=ID"),
    ],
)
def test_a_mistyped_choice_is_refused_with_the_nearest(options, remedy):
    assert remedy in refusal(**options)


def test_a_model_for_a_seat_that_is_not_asked_is_noted(both):
    assert "claude" in choose(agents=["codex"], models={"claude": "x"}).notes[0]


@pytest.mark.parametrize(
    ("name", "entry", "said"),
    [
        ("Host", REMOTE, "Rename"),
        ("a=b", REMOTE, "not a usable name"),
        ("codx", {"model": "x"}, "`codex`"),
        ("mine", {"adapter": "comand"}, "`command`"),
    ],
)
def test_a_bad_entry_is_refused(user, name, entry, said):
    user.add_seat(name, **entry)
    assert said in refusal()


def test_a_route_shows_nothing_of_an_address_but_its_host(user):
    user.add_seat("far", **REMOTE | {"base_url": "https://me:pw@gateway.example/t0ken/v1?key=k"})
    assert choose().seats[0].route == "gateway.example"


@pytest.mark.parametrize(
    ("url", "local"),
    [
        ("http://localhost:11434/v1", True),
        ("http://127.0.0.2/v1", True),
        ("http://[::1]:8080", True),
        ("http://localhost.example/v1", False),
        ("http://127.0.0.1.example/v1", False),
        ("http://localhost@gateway.example/v1", False),
        ("http://192.0.2.1/v1", False),
    ],
)
def test_local_only_admits_only_loopback_api_seats(user, both, url, local):
    user.add_seat("mine", **REMOTE | {"base_url": url})
    user.add_seat("codex", base_url="http://localhost:1/v1")
    user.configure(local_only=True)
    assert names() == ["mine"] * local
    assert "local_only" in refusal(agents=["codex"])


def test_a_stored_roster_honours_a_local_only_set_since(user):
    user.api_seat("near", [])
    user.add_seat("far", **REMOTE)
    stored = choose().seats
    assert roster.recheck(stored, load_settings()) == {}
    user.configure(local_only=True)
    problems = roster.recheck(stored, load_settings())
    assert {name: problem.code for name, problem in problems.items()} == {"far": "local_only"}


def test_an_ollama_cloud_model_is_not_local(user):
    user.configure(local_only=True)
    for name, model in {"near": "cloud-coder:20b", "far": "gpt-oss:120b-cloud"}.items():
        user.api_seat(name, [], model=model)

    assert names() == ["near"]
    assert "`local_only` is set" in refusal(agents=["far"])
