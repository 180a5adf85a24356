"""Our git hooks under the real husky and lefthook."""

import shutil
import subprocess

import pytest

from quorum.core.settings import Settings
from quorum.doctor.project import examine_project
from quorum.setup import git_hooks
from rig import clis
from rig.seats import become


@pytest.fixture(autouse=True)
def remote(user, project, monkeypatch):
    user.install(*filter(shutil.which, ("husky", "lefthook")))
    become(user, monkeypatch)
    project.git("init", "--quiet", "--bare", str(user.home / "origin.git"))
    project.git("remote", "add", "origin", str(user.home / "origin.git"))


def push(repo, branch):
    return subprocess.run(["git", "push", "origin", branch], cwd=repo.path, capture_output=True)


@pytest.mark.needs("husky", "lefthook")
@pytest.mark.parametrize("is_set_up", [True, False])
@pytest.mark.parametrize("manager", ["husky", "lefthook"])
def test_the_hook_outlasts_its_managers_next_install(user, project, manager, is_set_up):
    def set_up():
        command = [manager] if manager == "husky" else [manager, "install"]
        subprocess.run(command, cwd=project.path, env=user.env, check=True, capture_output=True)

    def checks():
        return [
            (c.status, c.detail)
            for c in examine_project(project.path, Settings())
            if c.name == "hooks"
        ]

    own = 'echo own >>"$HOME/log"'
    settings = f"pre-push:\n  commands:\n    own:\n      run: {own}\n"
    project.commit({".husky/pre-push": own} if manager == "husky" else {"lefthook.yml": settings})
    if is_set_up:
        set_up()
    script = clis.executable(user.home / "review", '#!/bin/sh\necho "$1 $(cat)" >>~/log; exit 1\n')
    git_hooks.install(project.path, "pre-push", str(script))
    assert checks() == [("ok", "pre-push starts a review")]

    set_up()

    assert push(project, "topic").returncode == 1
    log = (user.home / "log").read_text()
    assert (log.count("own\n"), log.count("origin refs/heads/topic")) == (1, 1)
    assert checks() == [("ok", "pre-push starts a review")]
    project.git("config", "core.hooksPath", "elsewhere")
    assert checks()[0][0] == "warn"
    project.git("config", "--unset", "core.hooksPath")
    set_up()
    git_hooks.remove(project.path, "pre-push")
    assert (project.git("status", "--short"), checks()) == ("", [])
    assert push(project, "topic").returncode == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lefthook-local.yml", "# Mine.\npre-push:\n  jobs:\n    - run: 'make'\n"),
        (".lefthook-local.toml", "# Mine.\n[pre-push]\nparallel = true\n"),
    ],
)
def test_lefthooks_local_settings_keep_what_they_held(project, name, text):
    project.write({name: text})

    git_hooks.install(project.path, "pre-push", "true")
    assert "code-quorum" in (project.path / name).read_text()
    git_hooks.remove(project.path, "pre-push")

    assert (project.path / name).read_text().strip() == text.strip()
