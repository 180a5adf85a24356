"""Finding programs that are not on PATH."""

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
