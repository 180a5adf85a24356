"""Checks the text of the macOS profile. Other tests run it, on macOS only."""

import re
import subprocess
from pathlib import Path

import pytest

from quorum.sandbox.backends import seatbelt
from quorum.sandbox.backends.choose import AlreadySandboxed, sandbox_for
from quorum.sandbox.policy import Login, Policy
from quorum.sandbox.workspace import Workspace, for_apple_tools
from rig import clis


def profile(policy):
    """Its lines, with each parameter's value in place."""
    program, flag, text, *parameters, end = seatbelt.wrapper(policy)
    assert (program, flag, end) == ("/usr/bin/sandbox-exec", "-p", "--")
    values = dict(parameter.removeprefix("-D").split("=", 1) for parameter in parameters)
    return re.sub(r'\(param "(\w+)"\)', lambda name: values[name[1]], text).splitlines()


def test_it_allows_by_default_then_denies_and_reopens_from_the_outside_in(user):
    snapshot, workspace = user.home / "run/snapshot", user.home / "run/seat"
    for folder in (snapshot, workspace):
        folder.mkdir(parents=True)
    (user.home / "alias").symlink_to("run")
    policy = Policy((user.home / "alias/snapshot",), writable=(workspace,), hidden=(user.home,))

    lines = profile(policy)

    content = "file-read-data file-read-xattr"
    assert lines[:3] == ["(version 1)", "(allow default)", "(deny file-write*)"]
    for folder in ("/Users", "/Volumes", "/private/tmp", "/private/var/folders"):
        assert f"(deny {content} file-write* (subpath {folder}))" in lines
    assert [line for line in lines if str(user.home) in line] == [
        f"(deny {content} file-write* (subpath {user.home}))",
        f"(allow {content} file-write* (subpath {workspace}))",
        f"(allow {content} (subpath {snapshot}))",
        f"(deny file-write* (subpath {snapshot}))",
    ]


def test_a_path_cannot_become_part_of_the_profile(tmp_path):
    hostile = tmp_path / '")) (allow file-write* (regex "'
    hostile.mkdir()

    text = seatbelt.wrapper(Policy(readable=(hostile,), login=Login(hostile / "token")))[2]

    assert tmp_path.name not in text
    assert text.count("(") == text.count(")")


@pytest.mark.parametrize("keychain", [True, False])
def test_a_login_opens_its_token_and_locks_and_only_if_needed_the_keychain(
    user, monkeypatch, keychain
):
    monkeypatch.setenv("HOME", str(user.home))
    lines = profile(Policy(login=Login(user.home / ".cli/token.json", (".lock",), keychain)))
    (pattern,) = (found[1] for line in lines if (found := re.search(r"regex (\^.*\$)", line)))

    def opened(name):
        return bool(re.match(pattern, str(user.home / name)))

    assert all(map(opened, (".cli/token.json", ".cli/.lock.owner", ".cli.lock")))
    assert not any(map(opened, (".cli", ".cli/settings.json", ".cli/tokenXjson", "Library/Mail")))
    assert opened("Library/Keychains/login.keychain-db") == keychain
    assert any("securityd" in line for line in lines) != keychain


def test_codex_is_left_to_its_own_profile_and_an_outer_sandbox_is_recognised(user, monkeypatch):
    def sandbox_exec(name, script):
        program = clis.executable(user.bin / name, f"#!/bin/sh\n{script}")
        monkeypatch.setattr(seatbelt, "SANDBOX_EXEC", str(program))

    sandbox_exec("free", "exit 0")
    assert sandbox_for(Policy(), Path("/"), "darwin").tier == "seatbelt"
    assert sandbox_for(Policy(own_sandbox=True), Path("/"), "darwin").wrapper == []

    sandbox_exec(
        "nested", "echo 'sandbox-exec: sandbox_apply: Operation not permitted' >&2; exit 71"
    )
    with pytest.raises(AlreadySandboxed):
        sandbox_for(Policy(), Path("/"), "darwin")


def test_only_a_program_with_a_shell_gets_here_documents_and_only_a_proof_loses_the_network():
    def has(policy, text):
        return any(text in line for line in profile(policy))

    assert has(Policy(), "sh-thd")
    assert not has(Policy(runs_commands=False), "sh-thd")
    assert not has(Policy(), "(deny network*)")
    offline = profile(Policy(network=False))
    assert not any("allow network" in line for line in offline[offline.index("(deny network*)") :])


def test_mktemp_is_kept_in_the_private_temp_folder(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.tmp.mkdir()
    env = for_apple_tools(workspace, "/usr/bin:/bin") | {"TMPDIR": str(workspace.tmp)}

    script = "mktemp && mktemp -d -t build && mktemp own.XXXXXX"
    subprocess.run(["/bin/sh", "-c", script], env=env, cwd=tmp_path, check=True)

    made = {path.name.partition(".")[0]: path.is_dir() for path in workspace.tmp.iterdir()}
    assert made == {"tmp": False, "build": True}
    assert list(tmp_path.glob("own.*"))
