import os
from pathlib import Path

import pytest

from quorum.core.errors import UsageError
from quorum.core.projects.allowed_roots import allowed_roots, require_allowed
from quorum.core.settings import Settings
from rig.seats import become


@pytest.fixture
def ignoring_case(user, monkeypatch):
    """Play APFS, where any spelling finds a folder and `realpath` keeps the spelling."""
    become(user, monkeypatch)
    (user.home / "code/project").mkdir(parents=True)
    (user.home / "other").mkdir()
    stat, base = os.stat, user.home.parent

    def folding_stat(path, **options):
        if not isinstance(path, int) and Path(path).is_relative_to(base):
            path = base / str(Path(path).relative_to(base)).lower()
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", folding_stat)


def test_a_root_covers_its_folder_in_any_spelling_and_no_other(user, ignoring_case):
    roots = allowed_roots(Settings())

    require_allowed(user.home / "code/project", roots)
    with pytest.raises(UsageError, match="not under an allowed root"):
        require_allowed(user.home / "other", roots)


def test_home_in_another_spelling_is_not_taken_for_the_hosts_project(user, ignoring_case):
    roots = allowed_roots(Settings(), [user.home.with_name("HOME"), user.home / "other"])

    assert [root.name for root in roots] == ["Code", "src", "other"]


def test_where_case_counts_another_spelling_is_another_folder(user, monkeypatch):
    become(user, monkeypatch)
    (user.home / "Code").mkdir()
    if (user.home / "code").exists():
        pytest.skip("this file system ignores case")
    (user.home / "code").mkdir()

    with pytest.raises(UsageError, match="not under an allowed root"):
        require_allowed(user.home / "code", allowed_roots(Settings()))
