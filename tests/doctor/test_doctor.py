import os
import pty
import sqlite3
from dataclasses import replace

import anyio
import pytest

from quorum.doctor.diagnose import diagnose
from quorum.sandbox import supervisor
from quorum.sandbox.backends import choose
from quorum.seats.cli import codex
from rig import hosts
from rig.clis import CLIS, LANDLOCK, block_bubblewrap, cli_seat, command_seat, executable, log_in
from rig.seats import become


@pytest.fixture
def doctor(user, monkeypatch):
    """Run the checks in this process, which is quicker, and key them by subject and name."""

    def run(*named_hosts):
        become(user, monkeypatch)
        return {(c.subject, c.name): c for c in anyio.run(diagnose, named_hosts)}

    return run


@pytest.fixture
def healthy(user):
    user.council(first={}, second={})
    return user


def problems(checks):
    return {key: check for key, check in checks.items() if check.status in ("warn", "fail")}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def test_a_machine_with_nothing_installed_is_told_what_to_install(user):
    user.env["PATH"] = str(user.home)
    done = user.quorum("doctor")
    assert done.returncode == 1
    for remedy in ("apt install git", "npm install -g @openai/codex", "setup-models --openrouter"):
        assert remedy in done.stdout
    assert done.stdout.endswith("Not ready: 2 failures, 0 warnings.\n")


def test_absent_seats_are_no_failure_and_only_a_terminal_gets_colour(healthy):
    def on_terminal():
        ours, theirs = pty.openpty()
        with healthy.fork("doctor", stdout=theirs), open(ours, "rb", buffering=0) as screen:
            os.close(theirs)
            shown = b""
            while b"Ready" not in shown:
                shown += screen.read(4096)
            return shown

    piped = healthy.quorum("doctor")
    assert (piped.returncode, "\x1b" in piped.stdout) == (0, False)
    assert "2 seats ready: first, second" in piped.stdout
    assert b"\x1b[32mok" in on_terminal()
    healthy.env["NO_COLOR"] = "1"
    assert b"\x1b" not in on_terminal()


@pytest.mark.needs(*CLIS, "sandbox")
@pytest.mark.parametrize("tier", ["bubblewrap", pytest.param("landlock", marks=LANDLOCK)])
def test_every_real_cli_has_its_sandbox_proved_without_a_model_call(user, tier):
    for cli in CLIS:
        cli_seat(user, cli, [], login=cli in ("codex", "claude"))
    if tier == "landlock":
        block_bubblewrap(user)
    before = set(user.home.rglob("*"))

    report = user.json("doctor", "--host", "both")

    checks = {(check["subject"], check["name"]): check for check in report["checks"]}
    sandboxed = CLIS if tier == "bubblewrap" else CLIS[1:]
    for cli in sandboxed:
        assert checks[f"seat {cli}", "fence"]["facts"] == {"tier": tier}
        program = checks[f"seat {cli}", "program"]["facts"]
        assert program["version"] == program["tested_version"]
    assert report["ok"] == (tier == "bubblewrap")
    assert report["ok"] or "sysctl" in checks["seat codex", "fence"]["remedy"]
    assert checks["host claude", "quorum"]["facts"]["seats"] == [
        c for c in sandboxed if c != "claude"
    ]
    assert [checks[f"seat {c}", "route"]["facts"]["metered"] for c in CLIS] == [0, 0, 1, 1]
    assert not user.models.requests
    assert not [path for path in set(user.home.rglob("*")) - before if path.is_file()]


def program(user, name, script):
    executable(user.bin / name, f"#!/bin/sh\n{script}\n")


def claude(user, script, *, login=True):
    program(user, "claude", script)
    user.add_seat("claude")
    if login:
        log_in(user, "claude")


def newer_store(user):
    user.state.mkdir(parents=True)
    db = sqlite3.connect(user.state / "quorum.db")
    db.executescript("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    db.close()


def no_bubblewrap(user):
    block_bubblewrap(user)
    command_seat(user, "mine", "")
    (user.bin / "bwrap").unlink()
    user.env["PATH"] = str(user.bin)


BREAKAGES = {
    "old git": (lambda u: program(u, "git", "echo git version 2.20.1"), "too old", "2.32"),
    "broken git": (lambda u: program(u, "git", "echo no xcrun >&2; exit 1"), "xcrun", "install"),
    "misspelt key": (lambda u: u.add_seat("codex", modle="x"), "models.toml: `seats", "`model`"),
    "bad value": (lambda u: u.add_seat("codex", effort="hihg"), "seats.codex.effort", "`high`"),
    "bad adapter": (lambda u: u.add_seat("x", adapter="apy"), "[seats.x]", "`api`"),
    "bad default": (lambda u: u.configure(defaults={"ruonds": 2}), "ruonds", "rounds"),
    "not TOML": (lambda u: write(u.settings_path, "[seats"), "not valid TOML", "Retype"),
    "damaged store": (lambda u: write(u.state / "quorum.db", "x" * 999), "damaged", "aside"),
    "newer store": (newer_store, "newer", "Upgrade"),
    "store is a file": (lambda u: write(u.state, ""), "cannot be written", "XDG_STATE_HOME"),
    "entry, no CLI": (lambda u: u.add_seat("codex"), "not installed", "npm install -g @openai"),
    "no key": (lambda u: u.add_seat("x", adapter="api", model="m"), "not set", "OPENROUTER"),
    "no model": (lambda u: u.add_seat("x", adapter="api"), "no model", "model ="),
    "no program": (lambda u: u.add_seat("x", adapter="command", command=["/no"]), "/no", "path"),
    "no login": (lambda u: claude(u, "echo 2.1.358", login=False), "no login", "claude auth login"),
    "CLI crashes": (lambda u: claude(u, "echo no libc >&2; exit 1"), "no libc", "npm install"),
    "no bubblewrap": (no_bubblewrap, "not installed", "apt install bubblewrap"),
    "HOME is open": (lambda u: command_seat(u, "x", "", read_paths=["~"]), "home", "read_paths"),
}


@pytest.mark.needs("sandbox")
@pytest.mark.parametrize("breakage", BREAKAGES)
def test_each_single_fault_is_the_one_failure_with_its_cause_and_remedy(healthy, doctor, breakage):
    damage, cause, remedy = BREAKAGES[breakage]
    if breakage == "store is a file":
        command_seat(healthy, "sandboxed", "")
    damage(healthy)
    (failure,) = problems(doctor()).values()
    assert failure.status == "fail"
    assert cause in failure.detail
    assert remedy in failure.remedy


WARNINGS = {
    "other version": (lambda u: claude(u, "echo 3.0.1"), "3.0.1", "claude-code@2.1.358"),
    "skipped CLI": (lambda u: program(u, "claude", "echo 2.1.358"), "skip", "claude auth login"),
    "no node": (lambda u: executable(u.bin / "opencode", "#!/usr/bin/env nod"), "`nod`", "Install"),
    "no root": (lambda u: u.configure(allowed_roots=["~/gone"]), "no folder", "quorum allow"),
    "HOME as root": (lambda u: u.configure(allowed_roots=["~"]), "any of your", "project folders"),
    "one seat": (lambda u: u.api_seat("first", [], disabled=True), "1 seat", "setup-models"),
}


@pytest.mark.needs("sandbox")
@pytest.mark.parametrize("flaw", WARNINGS)
def test_what_stops_no_run_is_a_warning(healthy, doctor, flaw):
    damage, cause, remedy = WARNINGS[flaw]
    damage(healthy)
    (warning,) = problems(doctor()).values()
    assert warning.status == "warn"
    assert cause in warning.detail
    assert remedy in warning.remedy


@pytest.mark.needs("sandbox")
def test_googles_terms_are_stated_until_agy_uses_a_key(healthy, doctor, install_agy):
    install_agy("")
    log_in(healthy, "agy")
    skipped = doctor()["seat gemini", "roster"]
    assert (skipped.status, "setup-agy" in skipped.remedy) == ("off", True)
    assert "may suspend" in skipped.detail
    healthy.add_seat("gemini", backend="agy")
    assert "may suspend" in problems(doctor())["seat gemini", "terms"].detail
    healthy.env["MY_KEY"] = "dummy"
    healthy.add_seat("gemini", api_key_env="MY_KEY")
    assert ("seat gemini", "terms") not in doctor()


@pytest.mark.needs("sandbox")
def test_a_named_host_needs_a_seat_that_is_not_its_own(user, doctor):
    claude(user, "echo 2.1.358")
    assert doctor("claude")["host claude", "quorum"].status == "fail"
    assert doctor()["host claude", "quorum"].status == "warn"
    for_codex = doctor("codex")
    assert for_codex["host codex", "quorum"].facts == {"seats": ["claude"]}
    assert "npm install -g @openai/codex" in for_codex["host codex", "program"].remedy


def test_seats_that_are_left_out_by_choice_are_listed_and_not_examined(healthy, doctor):
    healthy.add_seat("codex", disabled=True)
    healthy.add_seat("remote", adapter="api", model="m")
    healthy.configure(local_only=True)
    checks = doctor()
    assert not problems(checks)
    assert "--seat codex --enable" in checks["seat codex", "roster"].remedy
    assert checks["seat remote", "roster"].code == "local_only"


@pytest.mark.needs("sandbox")
def test_a_sandbox_that_confines_nothing_is_caught(healthy, doctor, monkeypatch):
    command_seat(healthy, "mine", "")
    assert doctor()["seat mine", "fence"].status == "ok"
    monkeypatch.setattr(supervisor, "sandbox_for", lambda *_: choose.Sandbox("bubblewrap"))
    assert "let it change a file in the snapshot" in doctor()["seat mine", "fence"].detail


@pytest.mark.needs("codex", "sandbox")
def test_codex_is_caught_when_its_commands_could_reach_its_login(user, doctor, monkeypatch):
    cli_seat(user, "codex", [], login=True)
    invocation = codex.invocation

    def with_open_home(request, schema, workspace):
        seat = request.seat.model_copy(update={"read_paths": (workspace.root,)})
        return invocation(replace(request, seat=seat), schema, workspace)

    monkeypatch.setattr(codex, "ADAPTER", replace(codex.ADAPTER, invocation=with_open_home))
    assert "the folder of its login" in doctor()["seat codex", "fence"].detail


@pytest.mark.needs("codex", "sandbox")
def test_hook_trust_is_what_the_real_codex_says_and_its_files_stay(healthy, doctor, tmp_path):
    host = hosts.Codex(healthy, hosts.clone(tmp_path / "clone"))

    def examined():
        files = {path: path.stat().st_mtime_ns for path in host.config.parent.rglob("*")}
        checks = doctor("codex")
        assert files == {path: path.stat().st_mtime_ns for path in host.config.parent.rglob("*")}
        return checks["host codex", "hooks"], checks.get(("host codex", "keys"))

    healthy.api_seat("first", [], api_key_env="CODE_QUORUM_KEY_1")
    healthy.api_seat("second", [], api_key_env="MY_KEY")
    hooks, keys = examined()
    assert (hooks.status, hooks.facts) == ("warn", {"trust": "untrusted"})
    assert "`/hooks`" in hooks.remedy
    assert "MY_KEY" in keys.detail

    host.trust_hooks()
    healthy.api_seat("second", [])
    hooks, keys = examined()
    assert (hooks.status, keys) == ("ok", None)
    (host.folder / "README.md").write_text("Upgraded")
    assert examined()[0].facts == {"trust": "modified"}


@pytest.mark.usefixtures("in_process")
def test_the_current_projects_environment_is_shown_and_nothing_of_it_runs(healthy, project):
    def shown(cwd):
        checks = healthy.json("doctor", "--cwd", cwd)["checks"]
        found = (check for check in checks if check["subject"] == "project")
        return [f"{check['status']} {check['name']}: {check['detail']}" for check in found]

    write(project.path / "web/node_modules/left/index.js", "")
    environment = {
        "folders": ["vendor"],
        "read_paths": [str(project.path), str(healthy.home / "absent"), "/usr"],
        "env": {"APP_ENV": "private"},
    }
    healthy.configure(projects={str(project.path): {"environment": environment}})

    lines = shown(project.path)

    assert "ok folders: read-only: web/node_modules" in lines
    assert {"ok env: APP_ENV", "ok reads: /usr"} < set(lines)
    warnings = [line for line in lines if line.startswith("warn")]
    causes = ("vendor is not an untracked folder", "project's own code", "does not exist")
    assert all(cause in line for cause, line in zip(causes, warnings, strict=True))
    assert lines[-1].startswith("off proofs")
    assert shown(healthy.home) == []
