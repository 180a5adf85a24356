"""What a merge brings in is not the author's work, and nothing else hides behind a merge."""

import pytest

from rig.user import answer


@pytest.fixture
def behind(project, clone):
    """A clone on its pushed branch `topic`, while a colleague's work has reached `main`."""
    project.git("switch", "--quiet", "main")
    project.commit({"colleague.py": "bug = 1 / 0\n"}, "Their work")
    return clone("--branch=topic")


def test_only_own_work_and_the_merges_edits_are_reviewed(behind, gather):
    pushed = behind.git("rev-parse", "HEAD")
    behind.commit({"mine.py": "x = 1\n"}, "My work")
    behind.git("merge", "--quiet", "--no-commit", "origin/main")
    assert gather(behind, "staged").material.empty
    behind.write({"colleague.py": "bug = 1 / 0\nslipped_in = 1\n"})
    behind.git("add", "--all")
    during = [gather(behind, target) for target in ("staged", "working")]
    head = behind.commit({}, "Merge")
    before = behind.fingerprint()

    push = gather(behind, f"{pushed}..{head}")

    assert behind.fingerprint() == before
    assert (push.files, push.receipt.base) == (["colleague.py", "mine.py"], pushed)
    assert push.material.context.commits == ["My work", "Merge"]
    for found in (*during, gather(behind, "HEAD"), push):
        assert " bug = 1 / 0\n+slipped_in = 1\n" in found.diff
        assert "was merged in" in found.material.notes[0]


@pytest.mark.usefixtures("in_process")
def test_a_push_after_a_clean_merge_asks_nobody(user, behind):
    user.council(first=answer(), second=answer())
    pushed = behind.git("rev-parse", "HEAD")
    behind.git("merge", "--quiet", "--no-edit", "origin/main")
    line = f"topic {behind.git('rev-parse', 'HEAD')} refs/heads/topic {pushed}\n"

    done = user.quorum("hook", "run", "pre-push", "origin", "url", cwd=behind.path, stdin=line)

    assert (done.returncode, user.models.sent()) == (0, "")


def test_the_resolution_of_a_conflict_is_reviewed(behind, gather):
    behind.commit({"colleague.py": "mine = 1\n"})
    with pytest.raises(AssertionError):
        behind.git("merge", "--quiet", "origin/main")
    behind.commit({"colleague.py": "mine = 1\nresolved = 1\n"})
    diff = gather(behind, "HEAD").diff
    assert all(line in diff for line in ("\n mine = 1\n", "\n-bug = 1 / 0\n", "\n+resolved = 1\n"))


def test_an_unpushed_branch_and_work_that_is_new_to_the_default_branch_are_reviewed(behind, gather):
    pushed = behind.git("rev-parse", "HEAD")
    behind.git("switch", "--quiet", "--create", "side")
    behind.commit({"side.py": "x = 1\n"})
    behind.git("switch", "--quiet", "topic")
    behind.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    assert gather(behind, f"{pushed}..HEAD").files == ["side.py"]

    behind.git("switch", "--quiet", "main")
    behind.git("merge", "--quiet", "--no-edit", "origin/topic")
    for target in (None, "HEAD", "origin/main..HEAD"):
        assert gather(behind, target).files == ["app.py"]
    behind.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert gather(behind, "HEAD").files == ["app.py"]
