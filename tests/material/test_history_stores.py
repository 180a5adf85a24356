"""No version-control store reaches a snapshot."""

import pytest

from quorum.core.errors import UsageError

STORES = [".jj/repo/store/git/config", ".hg/store/data/x.i", "sub/.svn/pristine/a", "_darcs/p"]


def test_an_untracked_store_is_as_invisible_as_git(project, gather):
    project.write(dict.fromkeys(STORES, "canary") | {".hgignore": "x\n", "docs/HEAD": "x\n"})
    found = gather(project, "working")
    assert (found.files, found.omitted) == ([".hgignore", "docs/HEAD"], {})
    assert "canary" not in found.everything


@pytest.mark.parametrize("committed", [False, True])
def test_a_git_folder_is_known_under_any_name(project, gather, committed):
    project.git("clone", "--quiet", "--bare", "--template=", ".", "backup")
    project.git("bundle", "create", "--quiet", "all.bundle", "--all")
    if committed:
        project.commit({})

    found = gather(project)

    assert found.names == {"app.py", "README.md"}
    assert found.omitted["all.bundle"] == "history"
    assert found.omitted.get("backup/HEAD", found.omitted.get("backup")) == (
        "history" if committed else "nested-repository"
    )


def test_code_cannot_hide_in_a_store(project, gather):
    project.commit({".hg/evil.py": "run()\n"})
    found = gather(project)
    assert (found.omitted, found.receipt.complete) == ({".hg/evil.py": "nested-repository"}, False)


@pytest.mark.parametrize("place", ["workspace", "Code/project/workspace"])
def test_a_jj_workspace_without_git_is_refused_by_name(user, project, gather, place):
    folder = user.home / place
    for name in (STORES[0], "src/a.py"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text("canary" if name in STORES else "a = 1\n")

    for cwd in (folder, folder / "src"):
        with pytest.raises(UsageError, match="jj workspace"):
            gather(cwd)
    for found in (gather(folder, "all"), gather(folder, change=False)):
        assert any(name.endswith("src/a.py") for name in found.names)
        assert "canary" not in found.everything
