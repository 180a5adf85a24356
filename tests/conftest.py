import functools
import gc
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from quorum.store import database
from rig import forking, network, new_databases
from rig.council import quorum_in_process
from rig.github import GitHub
from rig.model_server import ModelServer
from rig.user import BUGGY_APP, CLEAN_APP, Repo, User

pytest_plugins = ["rig.local_server"]

# The modules never become garbage, so the collector is kept off them until all are loaded.
gc.disable()

# Read now, because a test may replace the whole environment before it asks for the data.
OUTSIDE_DATA = Path(os.environ.get("QUORUM_TESTS_DATA", Path(__file__).parents[2] / "shared/data"))

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    # A background job starts with SIGINT ignored, and the commands under test would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.option.markexpr != "live":
        network.go_offline()
    network.skip_reverse_lookups()
    forking.prepare()
    new_databases.replay_migrations()


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop():
    gc.freeze()
    gc.enable()


@functools.cache
def lacking(need):
    if need == "sandbox" and sys.platform == "darwin":
        probe = ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"]
        works = subprocess.run(probe, capture_output=True).returncode == 0
        return None if works else "Seatbelt cannot run here"
    if need in ("sandbox", "bubblewrap"):
        probe = ["bwrap", "--unshare-user", "--ro-bind", "/", "/", "true"]
        works = shutil.which("bwrap") and subprocess.run(probe, capture_output=True).returncode == 0
        return None if works else "bubblewrap cannot run here"
    if need == "postgres":
        from rig import postgres

        return None if postgres.programs() else "PostgreSQL is not installed"
    if need == "chromium":
        from rig import browser

        return None if browser.program() else "Chromium is not installed"
    if not shutil.which(need):
        return f"{need} is not installed"
    return None if network.is_offline() else f"{need} may only run with the network cut off"


def pytest_runtest_setup(item):
    for need in (need for mark in item.iter_markers("needs") for need in mark.args):
        if reason := lacking(need):
            give_up = pytest.fail if os.environ.get("QUORUM_TESTS_NEED_ALL") else pytest.skip
            give_up(reason)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def models():
    with ModelServer({}) as server:
        yield server


@pytest.fixture
def user(tmp_path, models):
    user = User(tmp_path.resolve(), models)
    user.env |= network.proxy_variables()
    return user


@pytest.fixture
def in_process(user):
    """Run the user's commands in this process. It suits tests of rules, and not of processes."""
    user.quorum = functools.partial(quorum_in_process, user)
    yield
    # Otherwise this process would hold every test's store open.
    if engine := database._engines.pop(user.state / "quorum.db", None):
        engine.dispose()


@pytest.fixture(scope="session")
def _first_project(tmp_path_factory):
    repo = User(tmp_path_factory.mktemp("project"), None).repo()
    repo.commit({"app.py": CLEAN_APP, "README.md": "# Statistics\n"}, "Add mean")
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"app.py": BUGGY_APP}, "Simplify mean")
    for sample in repo.path.glob(".git/hooks/*.sample"):
        sample.unlink()
    return repo.path


@pytest.fixture
def project(user, _first_project):
    """A repository on the branch `topic`, whose one commit brings in a division by zero."""
    repo = Repo(shutil.copytree(_first_project, user.home / "Code/project"), user.env)
    repo.git("update-index", "--refresh")
    return repo


@pytest.fixture
def github(user, monkeypatch):
    """Also gives this process the scratch user's environment."""
    with GitHub(user) as server:
        for name in [name for name in os.environ if name.startswith(("GIT", "GH_", "XDG_"))]:
            monkeypatch.delenv(name)
        for name, value in user.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def outside_data():
    """Other people's data, which is kept beside the repository and never in it."""
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("the third-party samples are absent; QUORUM_TESTS_DATA names their folder")
    return OUTSIDE_DATA
