import json
import subprocess
from itertools import pairwise

import pytest

from quorum.core.errors import QuorumError, UsageError
from quorum.git.project import find_project
from rig.clis import executable
from rig.user import BUGGY_APP, CLEAN_APP, SCRIPTS


def test_each_target_means_its_own_change(project, gather):
    project.write({"staged.py": "a = 1\n", "promised.py": "c = 1\n"})
    project.git("add", "staged.py")
    project.git("add", "--intent-to-add", "promised.py")
    project.write({"staged.py": "a = 2\n", "new/a.py": "b = 1\n"})

    assert gather(project).files == ["app.py", "new/a.py", "promised.py", "staged.py"]
    assert gather(project, "working").files == ["new/a.py", "promised.py", "staged.py"]
    for target in ("HEAD", "main..topic", "main...", "main..HEAD"):
        assert gather(project, target).files == ["app.py"]
    staged = gather(project, "staged")
    assert staged.files == ["staged.py"]
    assert (staged.snapshot / "staged.py").read_text() == "a = 1\n"
    whole = gather(project, "all")
    assert (whole.material.whole_project, whole.diff) == (True, "")
    assert set(whole.files) == whole.names >= {"README.md", "new/a.py"}


def test_the_diff_is_one_that_git_can_apply(project, gather, tmp_path):
    lines = "".join(f"line {n}\n" for n in range(40))
    project.commit({"old.txt": lines, "gone.txt": "x\ny", "run.sh": "true\n", "blank": "a\n"})
    project.git("mv", "old.txt", "moved.txt")
    project.git("rm", "--quiet", "gone.txt")
    (project.path / "run.sh").chmod(0o755)
    (project.path / "link").symlink_to("run.sh")
    project.commit({"moved.txt": lines + "end", "empty": "", "blank": "", "é.py": "é = 1\n"})
    diff = gather(project, "HEAD").diff

    project.git("switch", "--quiet", "--detach", "HEAD~")
    project.git("apply", "--index", input=diff)

    assert project.git("write-tree") == project.git("rev-parse", "topic^{tree}")
    assert "rename from old.txt" in diff


def test_a_range_gives_the_files_of_its_head_whatever_is_checked_out(project, gather):
    project.git("switch", "--quiet", "main")
    project.commit({"later.py": "x = 1\n"})

    found = gather(project, "main...topic")

    assert (found.snapshot / "app.py").read_text() == BUGGY_APP
    assert found.names == {"app.py", "README.md"}
    assert found.material.context.branch == "topic"
    assert found.material.context.commits == ["Simplify mean"]
    assert gather(project, "main..topic").files == ["app.py", "later.py"]
    assert gather(project, "topic", base="main").files == ["app.py"]


def test_the_default_branch_is_found_without_a_remote(project, gather):
    for old, default in pairwise(["main", "master", "develop", "trunk"]):
        project.git("branch", "--move", old, default)
        found = gather(project)
        assert found.files == ["app.py"]
        assert found.receipt.base == project.git("rev-parse", default)
        assert found.receipt.target.endswith(f"against {default}")


def test_an_unknown_default_branch_is_asked_for(project, gather):
    project.git("branch", "--move", "main", "stable")
    with pytest.raises(UsageError, match="--base"):
        gather(project)
    assert gather(project, base="stable").files == ["app.py"]


@pytest.mark.parametrize("behind", ["refs/heads/release", "refs/remotes/origin/release"])
def test_the_base_is_the_newer_of_the_local_and_remote_default(project, gather, behind):
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release")
    for ref in ("refs/heads/release", "refs/remotes/origin/release"):
        project.git("update-ref", ref, "HEAD~" if ref == behind else "HEAD")
    project.commit({"own.py": "x = 1\n"})
    assert gather(project).files == ["own.py"]


def test_no_change_is_empty(project, gather):
    assert not gather(project).material.empty
    project.git("switch", "--quiet", "main")
    (project.path / "app.py").write_text(CLEAN_APP)
    assert gather(project).material.empty


def test_a_detached_head_and_a_linked_worktree_work_from_a_subfolder(project, gather, user):
    linked = user.home / "Code/linked"
    project.git("worktree", "add", "--quiet", "--detach", str(linked))
    (linked / "deep").mkdir()

    found = gather(linked / "deep")

    assert (found.files, found.material.context.branch) == (["app.py"], None)
    assert found.names == {"app.py", "README.md"}
    assert found.material.project.root == linked
    assert found.material.project.key == find_project(project.path).key


def test_an_unborn_head_and_a_root_commit_are_all_new(user, gather):
    repo = user.repo()
    repo.write({"a.py": "a = 1\n"})
    repo.git("add", "a.py")
    for target in (None, "working", "staged"):
        assert "+a = 1" in gather(repo, target).diff
    repo.commit({})
    assert "+a = 1" in gather(repo, "HEAD").diff


def test_a_shallow_clone_says_how_to_get_the_missing_history(project, clone, gather):
    project.commit({})
    copy = clone("--depth=1", "--no-single-branch", "--branch=topic")
    for target in (None, "HEAD", "origin/main...HEAD"):
        with pytest.raises(UsageError, match="--unshallow"):
            gather(copy, target)
    assert gather(copy, "origin/main..HEAD").files == ["app.py"]


def test_a_partial_clone_is_never_made_to_fetch(clone, gather):
    copy = clone("--filter=blob:none", "--branch=topic")
    before = copy.fingerprint()

    found = gather(copy)

    assert (found.omitted, found.receipt.complete) == ({"app.py": "not-fetched"}, False)
    assert copy.fingerprint() == before
    subprocess.run(found.material.see_it, shell=True, env=copy.env, check=True, capture_output=True)
    assert gather(copy).files == ["app.py"]


def test_rules_that_a_partial_clone_lacks_hide_their_folder_or_are_named(project, clone, gather):
    project.git("switch", "--quiet", "main")
    rules = {"AGENTS.md": "Old rules\n", "api/.quorumignore": "*.csv\n"}
    project.commit(rules | {"web/a.js": "a = 1\n", "web/.claude/CLAUDE.md": "Web rules\n"})
    project.git("switch", "--quiet", "--create", "later")
    project.commit({"AGENTS.md": "New rules\n"})
    copy = clone("--filter=blob:none", "--sparse", "--branch=later")
    copy.git("sparse-checkout", "set", "web")
    copy.write({"web/a.js": "a = 2\n"})

    found = gather(copy, only=("web",))
    copy.write({"api/a.csv": "canary\n"})
    outside = gather(copy, "working")

    assert (found.files, found.receipt.complete) == (["web/a.js"], True)
    assert found.receipt.rules == ["web/.claude/CLAUDE.md"]
    assert "do not get the rules in AGENTS.md" in found.material.notes[0]
    assert (outside.omitted, outside.receipt.complete) == ({"api/a.csv": "not-fetched"}, False)
    assert "canary" not in outside.everything


def test_a_treeless_clone_is_told_what_fetches_the_change(clone, gather):
    copy = clone("--filter=tree:0", "--branch=topic")
    with pytest.raises(QuorumError, match="git diff"):
        gather(copy)
    copy.git("diff", "origin/main")
    assert gather(copy).files == ["app.py"]


def test_the_folder_around_a_bare_clones_worktrees_names_them(user, project, gather):
    box = user.home / "Code/box"
    project.git("clone", "--quiet", "--bare", ".", str(box / ".bare"))
    project.git("-C", str(box / ".bare"), "worktree", "add", "--quiet", "../topic", "topic")
    with pytest.raises(UsageError, match="Start in one of them: topic"):
        gather(box)
    assert gather(box / "topic", base="main").files == ["app.py"]


def test_files_outside_a_sparse_checkout_are_not_deletions(project, gather):
    project.commit({"in/a.py": "a = 1\n", "out/b.py": "b = 1\n"})
    project.git("sparse-checkout", "set", "--sparse-index", "in")
    before = project.fingerprint()
    assert gather(project, "working").material.empty
    assert "+b = 1" in gather(project).diff
    assert project.fingerprint() == before


def test_a_conflicted_merge_shows_its_markers_and_not_the_work_of_the_base(project, gather):
    project.git("switch", "--quiet", "main")
    project.commit({"app.py": "other = 1\n", "theirs.py": "x = 1\n"})
    project.git("switch", "--quiet", "topic")
    subprocess.run(["git", "merge", "main"], cwd=project.path, env=project.env, capture_output=True)

    found = gather(project)

    assert found.files == ["app.py"]
    assert "+<<<<<<<" in found.diff
    assert gather(project, "staged").omitted == {"app.py": "unmerged"}


def test_a_sha256_repository_works(user, gather):
    repo = type(user.repo())(user.home, user.env)
    repo.git("init", "--quiet", "--object-format=sha256", "wide")
    repo.path /= "wide"
    repo.commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    repo.write({"a.py": "a = 2\n"})
    assert gather(repo).files == ["a.py"]


def test_a_bad_target_is_explained(project, gather, tmp_path):
    before = project.fingerprint()
    for target, options, said in [
        ("stagd", {}, "Use `staged`"),
        ("mian...topic", {}, "Use `main`"),
        ("app.py", {}, "--path"),
        ("--output=x", {}, "names no commit"),
        ("main..--output=x", {}, "names no commit"),
        ("^main", {}, "names no commit"),
        ("a\0b", {}, "names no commit"),
        ("HEAD:app.py", {}, "names no commit"),
        (None, {"base": "--output=x"}, "names no commit"),
        ("staged", {"base": "main"}, "no meaning"),
        (None, {"max_parts": 0}, "--max-parts"),
    ]:
        with pytest.raises(UsageError, match=said):
            gather(project, target, **options)
        assert project.fingerprint() == before
        assert not list(tmp_path.glob("runs/*/*"))


def test_outside_git_the_whole_folder_is_reviewed(user, gather):
    folder = user.home / "plain"
    folder.mkdir()
    for name, text in {"a.py": "a", ".env": "x", ".gitignore": "*.log", "b.log": "b"}.items():
        (folder / name).write_text(text)

    found = gather(folder)

    assert (found.material.whole_project, found.material.project.is_git) == (True, False)
    assert found.names == {"a.py", ".gitignore"}
    with pytest.raises(UsageError, match="needs git"):
        gather(folder, "staged")


def test_the_home_folder_is_never_taken_for_a_project(user, gather):
    (user.home / "diary.txt").write_text("private")
    assert gather(user.home, change=False).names == set()
    with pytest.raises(UsageError, match="home folder"):
        gather(user.home)


def test_a_repository_that_git_refuses_is_not_taken_for_a_plain_folder(project, gather):
    with pytest.raises(QuorumError):
        find_project(project.path / ".git")
    (project.path / ".git/HEAD").write_text("damaged")
    with pytest.raises(QuorumError, match="git rev-parse"):
        find_project(project.path)


def test_paths_narrow_the_diff_and_the_snapshot(project, gather):
    project.commit(
        {"pkg/api/a.py": "a = 1\n", "pkg/api2/b.py": "b = 1\n", "pkg/api/AGENTS.md": "r"}
    )

    found = gather(project.path / "pkg", paths=("./api/",))

    assert set(found.files) == found.names == {"pkg/api/a.py", "pkg/api/AGENTS.md"}
    assert (found.receipt.paths, found.receipt.changed_outside_paths) == (["pkg/api"], 2)
    assert found.material.context.conventions == ["pkg/api/AGENTS.md"]
    for path, said in (("pkg/apu", "Use `pkg/api`"), ("..", "outside"), ("/etc", "absolute")):
        with pytest.raises(UsageError, match=said):
            gather(project, paths=(path,))


def test_the_same_material_is_collected_identically_and_any_difference_shows(project, gather):
    first = gather(project, "main..topic")
    assert gather(project, "main..topic").material == first.material
    assert gather(project).receipt.digest == first.receipt.digest
    before = gather(project, change=False)
    project.write({"README.md": "other\n"})
    assert gather(project, change=False).receipt.digest != before.receipt.digest


@pytest.mark.parametrize("how", ["--all", "app.py"])
def test_in_a_commit_hook_staged_is_what_is_being_committed(project, tmp_path, how):
    hook, receipt = project.path / ".git/hooks/pre-commit", tmp_path / "receipt.json"
    executable(hook, f"#!/bin/sh\n{SCRIPTS}/quorum q-review staged --dry-run --json >{receipt}\n")
    project.write({"app.py": "edited = True\n", "untracked.py": "x = 1\n"})

    project.git("commit", "--message", "Edit", how)

    assert json.loads(receipt.read_text())["receipt"]["files"] == ["app.py"]


def test_another_repositorys_index_is_not_taken_for_the_staged_one(
    project, gather, user, monkeypatch
):
    other = user.repo("other")
    other.commit({"other.py": "x = 1\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.path / ".git/index"))

    assert gather(project, "staged").material.empty
