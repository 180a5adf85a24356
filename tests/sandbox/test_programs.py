"""Finding programs that are not on PATH, and what their launchers start."""

import pytest

from quorum.sandbox import programs
from rig import clis
from rig.seats import become


def test_only_the_homebrew_in_use_is_searched(user, monkeypatch):
    become(user, monkeypatch)
    usual, chosen = (clis.executable(user.home / f"{name}/bin/brewed", "") for name in "ab")
    monkeypatch.setattr(programs, "_HOMEBREW_PREFIXES", [user.home / "a"])

    monkeypatch.delenv("HOMEBREW_PREFIX", raising=False)
    assert programs.find("brewed") == usual
    monkeypatch.setenv("HOMEBREW_PREFIX", str(user.home / "b"))
    assert programs.find("brewed") == chosen
    chosen.unlink()
    assert programs.find("brewed") is None


@pytest.mark.parametrize(
    ("shims", "install"),
    [("shims", "installs/tool/1.10.0/bin"), ("bin", "tools/image/packages/@vendor/tool/bin")],
)
def test_a_shim_gives_way_to_its_managers_install_wherever_that_is(
    user, monkeypatch, shims, install
):
    shim, tool = (clis.executable(user.home / "moved" / at / "tool", "") for at in (shims, install))
    clis.executable(user.home / "moved/installs/tool/1.9.0/bin/other", "")
    user.env["PATH"] = f"{shim.parent}:{user.env['PATH']}"
    become(user, monkeypatch)

    assert programs.find("tool") == tool


@pytest.mark.parametrize(
    "line",
    [
        'A=1 exec "{home}/app/run" "$@"',
        'exec "$(dirname "$0")/../app/run" \\\n  "$@"',
        '"${{here}}"/../app/run --key {home}/key "$@"',
    ],
)
def test_a_launcher_is_followed_to_a_program_and_to_nothing_else(user, line):
    started = clis.executable(user.home / "app/run", "#!/bin/sh\n")
    (user.home / "key").write_text("secret")
    launcher = clis.executable(
        user.home / "wrappers/tool", f"#!/bin/sh\n{line.format(home=user.home)}\n"
    )

    files = programs.describe(launcher).files

    assert {file for file in files if file.is_relative_to(user.home)} == {launcher, started}
