"""A clean submodule can be read, and a new commit of one is reviewed or owned up to."""

import shutil

import pytest

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def lib(user, project):
    lib = user.repo("project/lib")
    hidden = {".env": "A=canary", ".quorumignore": "own.txt\n", "own.txt": "canary"}
    lib.commit({"a.py": f"a = 1\nkey = '{TOKEN}'\n", "outer.txt": "canary", **hidden})
    project.commit({".quorumignore": "lib/outer.txt\n"})
    project.git("branch", "--force", "main")
    return lib


@pytest.mark.parametrize("target", [None, "topic", "all"])
def test_a_clean_submodule_is_readable_under_the_secret_rules(project, lib, gather, target):
    project.commit({"app.py": "import lib.a\n"})

    found = gather(project, target)

    assert (found.snapshot / "lib/a.py").read_text() == "a = 1\nkey = '[REDACTED]'\n"
    assert "canary" not in found.everything
    assert (found.receipt.complete, found.receipt.uncommitted) == (True, False)
    assert found.omitted == ({"lib": "submodule"} if target == "all" else {})
    assert "lib/a.py" not in (*found.files, *found.material.source_files)


def test_a_submodules_rules_reach_its_own_submodules_and_undo_none_of_ours(
    user, project, lib, gather
):
    user.repo("project/lib/deep").commit({"c.py": "c = 1\n", "rows.csv": "canary"})
    nested = {"data/.quorumignore": "*.txt\n", "data/a.txt": "canary"}
    lib.commit({".quorumignore": "own.txt\n*.csv\n!outer.txt\n", **nested})
    project.commit({})

    found = gather(project)

    assert "lib/deep/c.py" in found.names
    assert "canary" not in found.everything
    assert found.omitted["lib/data/a.txt"] == "hidden-by-change"


@pytest.mark.parametrize("target", [None, "topic"])
def test_a_bump_delivers_the_code_that_it_brings(user, project, lib, gather, target):
    user.repo("project/lib/deep").commit({"c.py": "c = 1\n"})
    lib.commit({"a.py": "a = 2\n", ".env": "A=canary2", "own.txt": "canary2"})
    project.commit({})

    found = gather(project, target)

    assert found.files == ["lib", "lib/a.py", "lib/deep", "lib/deep/c.py"]
    assert "-a = 1\n-key = '[REDACTED]'\n+a = 2\n" in found.diff
    assert found.omitted == {"lib/.env": "secret", "lib/own.txt": "ignored"}
    assert "canary" not in found.everything
    assert (found.receipt.complete, found.receipt.uncommitted) == (True, False)


@pytest.mark.parametrize("how", ["not checked out", "commit is missing"])
def test_a_bump_that_cannot_be_read_is_listed(project, lib, gather, how):
    project.git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    project.git("commit", "--quiet", "--message", "Bump")
    if how == "not checked out":
        shutil.rmtree(lib.path)
        lib.path.mkdir()
    found = gather(project, "topic")
    assert (found.omitted, found.receipt.complete) == ({"lib": "unread-submodule"}, False)


def test_a_link_in_a_submodules_place_is_not_followed(user, project, lib, gather):
    project.commit({"app.py": "import lib.a\n"})
    lib.path.symlink_to(lib.path.rename(user.home / "elsewhere"))
    assert "lib/a.py" not in gather(project, "topic").names


def test_a_submodule_past_the_limit_does_not_stop_the_review(project, lib, gather, monkeypatch):
    project.write({"app.py": "import lib.a\n"})
    monkeypatch.setenv("CODE_QUORUM_MAX_FILES", "4")
    found = gather(project)
    assert (found.files, found.receipt.complete, len(found.names)) == (["app.py"], True, 4)
    assert "Only part of the submodule lib" in found.material.notes[0]
