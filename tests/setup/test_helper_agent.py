"""Installing the seat helper, with a stand-in for launchctl that starts what the plist says."""

import os
import plistlib
import signal
import sys

import pytest

from quorum.core.errors import QuorumError
from quorum.setup import helper_agent
from rig import clis
from rig.user import eventually

# Like launchd, it refuses the first bootstrap after a bootout.
LAUNCHCTL = """
import os, pathlib, plistlib, subprocess, sys
home = pathlib.Path.home()
with open(home / "asked", "a+") as asked:
    asked.seek(0)
    busy = "bootstrap" not in asked.read()
    print(*sys.argv[1:], file=asked)
if busy or (home / "broken").exists():
    sys.exit("Bootstrap failed: 5: Input/output error")
job = plistlib.loads(pathlib.Path(sys.argv[3]).read_bytes())
service = subprocess.Popen(
    job["ProgramArguments"], cwd=job["WorkingDirectory"], stdout=subprocess.DEVNULL,
    stderr=open(job["StandardErrorPath"], "w"),
    env=job["EnvironmentVariables"] | {"HOME": str(home)},
)
(home / "pid").write_text(str(service.pid))
"""


@pytest.fixture
def mac(user, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(user.env))
    source = LAUNCHCTL.replace("pathlib.Path.home()", f"pathlib.Path({str(user.home)!r})")
    monkeypatch.setattr(helper_agent, "LAUNCHCTL", clis.executable(user.bin / "launchctl", source))
    yield user
    if (user.home / "pid").exists():
        os.kill(int((user.home / "pid").read_text()), signal.SIGTERM)
        eventually(lambda: not list(user.home.rglob("socket")))


def test_the_installed_job_starts_a_helper_and_holds_no_key(mac):
    root = mac.home / "R&D <é> --x"
    root.mkdir()
    (mac.home / "link").symlink_to(root)
    mac.env["XDG_CACHE_HOME"] = str(mac.home / ("long" * 30))
    os.environ |= mac.env | {"GEMINI_API_KEY": "CANARY", "HTTPS_PROXY": "http://u:CANARY@localhost"}

    helper_agent.install([mac.home / "link"], "darwin")

    (plist,) = (mac.home / "Library/LaunchAgents").iterdir()
    job, domain = plistlib.loads(plist.read_bytes()), f"gui/{os.getuid()}"
    assert b"CANARY" not in plist.read_bytes()
    assert plist.name == f"{job['Label']}.plist"
    assert (mac.home / "asked").read_text().splitlines() == [
        f"bootout {domain}/{job['Label']}",
        *[f"bootstrap {domain} {plist}"] * 2,
    ]
    found = mac.json("seat-helper-status")
    assert (found["installed"], found["ready"], found["problem"]) == (True, True, None)
    assert found["allowed_roots"] == [str(root)]


def test_a_refusal_by_launchd_is_quoted(mac, monkeypatch):
    (mac.home / "broken").touch()
    monkeypatch.setattr(helper_agent, "START_SECONDS", 0)

    with pytest.raises(QuorumError, match="launchd refused the seat helper: Bootstrap failed: 5"):
        helper_agent.install([], "darwin")


@pytest.mark.parametrize(
    "cache",
    [".claude/plugins", ".codex/plugins", "codex", "claude/plugins", ".cache/code-quorum/installs"],
)
def test_a_copy_in_a_plugin_cache_is_not_installed(mac, monkeypatch, cache):
    os.environ["CODEX_HOME"] = str(mac.home / "codex")
    os.environ["CLAUDE_CONFIG_DIR"] = str(mac.home / "claude")
    (mac.home / "link").symlink_to(mac.home / cache)
    monkeypatch.setattr(sys, "prefix", str(mac.home / "link/1.0/venv"))

    with pytest.raises(QuorumError, match="uv tool install"):
        helper_agent.install([], "darwin")

    assert not (mac.home / "Library").exists()


def test_a_root_that_is_no_folder_is_refused(mac):
    with pytest.raises(QuorumError, match="cannot be an allowed root"):
        helper_agent.install([mac.home / "missing"], "darwin")


@pytest.mark.skipif(sys.platform == "darwin", reason="it would call the real launchctl")
def test_off_macos_the_installer_and_the_status_point_to_the_foreground_command(user):
    install = user.quorum("install-seat-helper-launchagent")
    status = user.quorum("seat-helper-status")

    assert (install.returncode, status.returncode) == (2, 1)
    assert "only on macOS" in install.stderr
    assert "not running" in status.stdout
    assert "`quorum seat-helper`" in install.stderr
    assert "`quorum seat-helper`" in status.stdout
