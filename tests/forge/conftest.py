import os

import pytest

from rig.github import GitHub


@pytest.fixture
def github(user, monkeypatch):
    """Also gives this process the scratch user's environment."""
    with GitHub(user) as server:
        for name in [name for name in os.environ if name.startswith(("GIT", "GH_", "XDG_"))]:
            monkeypatch.delenv(name)
        for name, value in user.env.items():
            monkeypatch.setenv(name, value)
        yield server
