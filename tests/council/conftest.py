"""Lets the tests of one file share a costly beginning, such as a first review."""

import copy
import shutil

import pytest

from quorum.store import database
from rig.model_server import ModelServer


@pytest.fixture(scope="module")
def _same_place(tmp_path_factory):
    """A store holds its project's path and its seats' address, so its copies need the same."""
    with ModelServer({}) as server:
        yield tmp_path_factory.mktemp("once"), server


@pytest.fixture(scope="module")
def _outcomes():
    return {}


@pytest.fixture
def tmp_path(request, tmp_path):
    if "once" not in request.fixturenames:
        yield tmp_path
        return
    folder, _ = request.getfixturevalue("_same_place")
    yield folder
    # What the test has left is kept in the usual place.
    folder.replace(tmp_path)
    folder.mkdir()


@pytest.fixture
def models(request, models):
    if "once" not in request.fixturenames:
        return models
    _, server = request.getfixturevalue("_same_place")
    server.scripts.clear()
    server.requests.clear()
    return server


@pytest.fixture
def once(user, project, models, tmp_path_factory, _outcomes):
    """Run `story(user, project)`, or put back the home and the seats that it left the last time.

    It must be a test's first step, since it undoes whatever came before.
    """

    def once(story):
        if story in _outcomes:
            result, home, settings, scripts = _outcomes[story]
            shutil.rmtree(user.home)
            shutil.copytree(home, user.home, symlinks=True)
            user.settings, models.scripts = copy.deepcopy(settings), dict(scripts)
            return result
        result, home = story(user, project), tmp_path_factory.mktemp("outcome") / "home"
        models.requests.clear()
        if engine := database._engines.get(user.state / "quorum.db"):
            engine.dispose()
        shutil.copytree(user.home, home, symlinks=True)
        _outcomes[story] = result, home, copy.deepcopy(user.settings), dict(models.scripts)
        return result

    return once
