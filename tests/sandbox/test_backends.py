"""Each back end against the same policy, with a shell doing the trying."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from quorum.sandbox.backends.choose import NoSandbox, sandbox_for
from quorum.sandbox.policy import Login, Policy
from quorum.sandbox.supervisor import Launch, Output, supervise
from rig import clis

pytestmark = pytest.mark.anyio

ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
ON_MACOS = pytest.mark.skipif(sys.platform != "darwin", reason="Seatbelt needs macOS")


@pytest.fixture(
    params=[
        pytest.param("bubblewrap", marks=pytest.mark.needs("bubblewrap")),
        pytest.param("landlock", marks=clis.LANDLOCK),
        pytest.param("seatbelt", marks=ON_MACOS),
    ]
)
def tier(request, user, monkeypatch):
    if request.param == "landlock":
        clis.block_bubblewrap(user)
    monkeypatch.setenv("PATH", user.env["PATH"])
    return request.param


@pytest.fixture
def policy(user):
    names = ("shown/file", "shown/closed/file", "shown/closed/open/file", "own/file", "diary")
    for name in (*names, "login/token", "login/settings", "elsewhere/ca.pem"):
        (user.home / name).parent.mkdir(parents=True, exist_ok=True)
        (user.home / name).write_text("text")
    (user.home / "shown/link").symlink_to(user.home / "diary")
    (user.home / "alias").symlink_to("elsewhere")
    (user.home / "ca.pem").symlink_to("alias/ca.pem")
    return Policy(
        readable=tuple(user.home / name for name in ("shown", "shown/closed/open", "ca.pem")),
        writable=(user.home / "own",),
        hidden=(user.home, user.home / "shown/closed"),
        login=Login(user.home / "login/token", companions=("token.tmp",)),
        runs_commands=False,
    )


async def succeeding(user, policy, attempts):
    script = "\n".join(f"({line}) >/dev/null 2>&1 && echo '{line}'" for line in attempts)
    env = {"PATH": "/usr/bin:/bin", "H": str(user.home), "TMPDIR": str(user.home / "own")}
    lines = []
    launch = Launch(["/bin/sh"], env, user.home / "own", policy, script.encode())
    await supervise(launch, Output(lines.append))
    return [line.decode() for line in lines]


async def test_only_what_the_policy_names_can_be_read_or_written(user, tier, policy):
    allowed = [
        *(f"grep text $H/{name}" for name in ("shown/file", "shown/closed/open/file", "ca.pem")),
        "grep text $H/login/token && echo new > $H/login/token",
        "mkdir d && echo x > d/a && mv d/a b && rm b",
        "cat /etc/hosts",
        *["cat /etc/resolv.conf"] * os.path.exists("/etc/resolv.conf"),
    ]
    refused = [
        *(f"grep text $H/{name}" for name in ("diary", "shown/link", "shown/closed/file")),
        "grep text $H/login/settings",
        "echo x > $H/login/settings",
        "ls $H | grep diary",
        "echo x >> $H/shown/file",
        ": > $H/shown/file",
        "rm -f $H/shown/file",
        "mv $H/shown/file stolen",
        "ln $H/diary stolen",
        *(f"touch $H/{name}" for name in ("new", "shown/new", "shown/closed/new")),
        "grep root /etc/shadow",
        f"grep PATH /proc/{os.getpid()}/environ",
        f"grep text /proc/{os.getpid()}/root/$H/diary",
        *["chmod 777 $H/shown/file"] * (tier != "landlock"),
    ]

    assert sandbox_for(policy, user.home).tier == tier
    assert await succeeding(user, policy, allowed + refused) == allowed
    assert (user.home / "shown/file").read_text() == "text"
    assert (user.home / "login/token").read_text() == "new\n"


async def test_a_program_that_cannot_start_is_a_named_failure(user, tier, policy):
    launch = Launch([str(user.home / "diary")], {}, user.home / "own", policy)

    with pytest.raises(NoSandbox, match="read_paths"):
        await supervise(launch, Output(print))


@ON_LINUX
@pytest.mark.parametrize(("state", "fix"), [("absent", "apt install"), ("blocked", "AppArmor")])
async def test_without_bubblewrap_a_program_with_a_shell_is_refused(
    user, policy, monkeypatch, state, fix
):
    clis.block_bubblewrap(user)
    monkeypatch.setenv("PATH", str(user.bin if state == "blocked" else user.home))

    with pytest.raises(NoSandbox, match=fix):
        await succeeding(user, replace(policy, runs_commands=True), ["touch ran"])

    assert not (user.home / "own/ran").exists()


def test_another_system_is_refused():
    with pytest.raises(NoSandbox, match="no sandbox for freebsd"):
        sandbox_for(Policy(), Path("/"), platform="freebsd")
