"""The real launcher, uv and pip. A toy stands in for the package, whose install needs a network."""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from rig.host import Host
from rig.hosts import ROOT
from rig.user import Repo, eventually

PYPROJECT = """\
[build-system]
requires = []
build-backend = "toy_backend"
backend-path = ["src"]

[project]
name = "code-quorum"
version = "1"
"""
TOY = """\
import json, os, sys

def say(command):
    print(json.dumps({"command": command, "edition": "first", "arguments": sys.argv[1:],
                      "cwd": os.getcwd(), "env": dict(os.environ), "stdin": sys.stdin.read()}))

def shell(): say("shell")
def server(): say("server")
"""
BARE_PATH = "/usr/bin:/bin"


@functools.cache
def real_uv():
    """The program itself: a version manager's shim would not work in a scratch HOME."""
    asked = ["uv", "run", "--no-project", "--offline", "--python", sys.executable, "printenv", "UV"]
    return subprocess.run(asked, capture_output=True, text=True, check=True).stdout.strip()


class Plugin:
    def __init__(self, user):
        self.home = user.home
        self.env = user.env | {"PATH": BARE_PATH, "UV_OFFLINE": "1", "PIP_NO_INDEX": "1"}
        self.folder = Repo(user.home / "the plugin's folder", user.env)
        self.cache = user.home / ".cache/code-quorum"
        self.folder.write(
            {
                "pyproject.toml": PYPROJECT,
                "src/quorum.py": TOY,
                "src/toy_backend.py": Path(__file__).with_name("toy_backend.py").read_text(),
                **dict.fromkeys(["constraints.txt", "README.md", "LICENSE"], ""),
            }
        )
        shutil.copytree(ROOT / "plugin", self.folder.path / "plugin")
        (self.home / "builds").mkdir()
        (self.home / ".local/bin").mkdir(parents=True)
        (self.home / ".local/bin/python3").symlink_to(os.path.realpath(sys.executable))

    @property
    def builds(self):
        """The process group of each installer that has reached the build."""
        return [int(path.name) for path in (self.home / "builds").iterdir()]

    @property
    def installs(self):
        return sorted((self.cache / "installs").iterdir())

    def spawn(self, *args, cwd=None):
        return subprocess.Popen(
            [self.folder.path / "plugin/launch", *args],
            cwd=cwd or self.home,
            env=self.env,
            text=True,
            start_new_session=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )

    def start(self, *args, cwd=None):
        return heard_from(self.spawn(*args, cwd=cwd))


def heard_from(process):
    stdout, stderr = process.communicate("the host's first message", timeout=120)
    assert process.returncode == 0, stderr
    return json.loads(stdout) | {"stderr": stderr}


@pytest.fixture
def plugin(user):
    plugin = Plugin(user)
    (user.home / ".local/bin/uv").symlink_to(real_uv())
    yield plugin
    (user.home / "hold").unlink(missing_ok=True)


needs_uv = pytest.mark.needs("uv")


@needs_uv
def test_the_first_start_installs_outside_the_plugin_and_later_ones_install_nothing(plugin):
    before = plugin.folder.fingerprint()

    cold, warm = plugin.start("--host", "codex"), plugin.start("--host", "codex")

    assert "the install goes on" in cold["stderr"]
    assert warm["stderr"] == ""
    assert "uv =" in (plugin.installs[0] / "pyvenv.cfg").read_text()
    for said in (cold, warm):
        assert (said["command"], said["arguments"]) == ("server", ["--host", "codex"])
        assert said["stdin"] == "the host's first message"
        assert said["env"]["PATH"] == BARE_PATH
        assert said["env"]["CODE_QUORUM_COMMAND"] == str(plugin.cache / "bin/quorum")
    plugin.env["PATH"] += f":{plugin.cache}/bin"
    assert "CODE_QUORUM_COMMAND" not in plugin.start()["env"]

    shell = plugin.start("quorum", "allow", "a folder", cwd=plugin.home / "builds")

    assert (shell["command"], shell["arguments"]) == ("shell", ["allow", "a folder"])
    assert shell["cwd"] == str(plugin.home / "builds")
    assert len(plugin.builds) == 1
    assert plugin.folder.fingerprint() == before


def test_python_alone_is_enough(user):
    plugin = Plugin(user)
    before = plugin.folder.fingerprint()

    assert plugin.start()["command"] == "server"
    assert plugin.folder.fingerprint() == before


@needs_uv
def test_an_upgrade_takes_effect_with_the_same_version_number_and_removes_old_installs(plugin):
    plugin.start()
    ages = {"unused/ready": 40, "used/ready": 20, "abandoned": 2, "under-way": 0}
    for name, days in ages.items():
        path = plugin.cache / "installs" / name
        (path.parent if path.name == "ready" else path).mkdir(parents=True)
        path.touch()
        os.utime(path, (time.time() - days * 86_400,) * 2)
    plugin.folder.write({"src/quorum.py": TOY.replace("first", "later")})

    assert plugin.start()["edition"] == "later"
    said = subprocess.check_output([plugin.cache / "bin/quorum"], env=plugin.env, input=b"")
    assert json.loads(said)["edition"] == "later"
    assert [path.name for path in plugin.installs[2:]] == ["under-way", "used"]


@needs_uv
def test_a_killed_install_is_never_used_and_one_whose_host_gives_up_goes_on(plugin):
    (plugin.home / "hold").touch()
    first = plugin.spawn()
    os.killpg(*eventually(lambda: plugin.builds, 60), signal.SIGKILL)
    assert first.communicate()[0] == ""
    assert first.returncode == 3

    with plugin.spawn() as impatient:
        eventually(lambda: len(plugin.builds) == 2, 60)
        os.killpg(impatient.pid, signal.SIGKILL)
    (plugin.home / "hold").unlink()
    eventually(lambda: any((each / "ready").exists() for each in plugin.installs), 60)

    said = plugin.start()
    assert (said["command"], said["stderr"]) == ("server", "")


@needs_uv
def test_an_install_whose_python_is_gone_is_replaced_even_by_two_hosts_at_once(plugin):
    plugin.start()
    (plugin.installs[0] / "bin/python").unlink()

    (plugin.home / "hold").touch()
    hosts = [plugin.spawn(), plugin.spawn()]
    eventually(lambda: len(plugin.builds) == 3, 60)
    (plugin.home / "hold").unlink()

    assert [heard_from(host)["command"] for host in hosts] == ["server", "server"]


@needs_uv
def test_a_failed_install_says_why_and_leaves_nothing(plugin):
    (plugin.home / "break").touch()
    failing = plugin.spawn()
    stdout, stderr = failing.communicate()

    assert (failing.returncode, stdout) == (3, "")
    assert "The index cannot be reached" in stderr
    assert "then start again" in stderr
    assert plugin.installs == []


@needs_uv
def test_nothing_of_the_project_in_the_working_folder_is_run_or_read(plugin, project):
    ran = plugin.home / "ran"
    module = f"open({str(ran)!r}, 'w')\n"
    project.write(dict.fromkeys(["quorum.py", "json.py", "sitecustomize.py", "venv.py"], module))
    project.write({"uv.toml": "not TOML", "pyproject.toml": "not TOML", ".python-version": "2.7"})
    for name in ("uv", "python3", "find", "dirname", "setsid"):
        project.write({f"bin/{name}": f"#!/bin/sh\n: >'{ran}'\n"})
        (project.path / "bin" / name).chmod(0o755)
    plugin.env["PATH"] = f"bin:{project.path}/bin:{BARE_PATH}"
    plugin.env["PYTHONPATH"] = f".:{project.path}"
    plugin.env["XDG_CACHE_HOME"] = "relative"
    before = project.fingerprint()

    assert plugin.start(cwd=project.path)["cwd"] == "/"
    assert not ran.exists()
    assert project.fingerprint() == before


@pytest.mark.anyio
async def test_an_existing_install_serves_and_its_errors_say_where_quorum_is(user):
    env = user.env | {"CODE_QUORUM_VENV": sys.prefix}
    async with Client(
        StdioServerParameters(command=str(ROOT / "plugin/launch"), env=env)
    ) as client:
        refusal = await Host(client).refusal("q_start", workflow="review", cwd=str(user.bin))

    assert f"`quorum allow {user.bin}`" in refusal
    assert refusal.endswith(f"Give it to the user as {sys.prefix}/bin/quorum")
    assert not (user.home / ".cache").exists()


def test_a_named_install_that_is_not_there_is_refused(user):
    env = user.env | {"CODE_QUORUM_VENV": str(user.home)}
    done = subprocess.run([ROOT / "plugin/launch"], env=env, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (3, "")
    assert "CODE_QUORUM_VENV" in done.stderr
