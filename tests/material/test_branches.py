"""A branch's name means its whole work, and a surprising base gets a note."""

import re
import shlex

import pytest


def follow(note, gather, repo):
    """Collect what the note's command would review."""
    words = shlex.split(re.search(r"`quorum q-review (.*)`", note)[1])
    return gather(repo, base=words[1]) if words[0] == "--base" else gather(repo, words[0])


def test_a_branch_by_name_is_reviewed_whole_and_any_other_name_is_one_commit(project, gather):
    head = project.commit({"last.py": "x = 1\n"})
    project.git("tag", "v1")
    project.git("update-ref", "refs/remotes/origin/topic", "HEAD")
    for one_commit in ("HEAD", "v1", head, head[:8], "topic^0"):
        assert gather(project, one_commit).files == ["last.py"]
    project.git("switch", "--quiet", "main")
    project.commit({"later.py": "x = 1\n"})

    for name in ("topic", "origin/topic", "refs/heads/topic"):
        found = gather(project, name)
        assert (found.files, found.material.context.branch) == (["app.py", "last.py"], "topic")
        assert found.receipt.target == f"{name} against main"
    assert gather(project, "main").files == ["later.py"]


def test_a_range_can_start_at_the_empty_tree(project, gather):
    empty, head = project.git("mktree", input=""), project.git("rev-parse", "HEAD")
    assert gather(project, f"{empty}..{head}").files == ["README.md", "app.py"]
    assert gather(project, f"main..{head}").receipt.target == f"main..{head[:12]}"


@pytest.mark.parametrize("then", ["nothing", "the remote moves on"])
def test_on_the_default_branch_unpushed_commits_are_part_of_the_change(clone, gather, then):
    copy = clone()
    assert gather(copy).material.empty
    if then == "the remote moves on":
        copy.git("update-ref", "refs/remotes/origin/main", "origin/topic")
    copy.commit({"unpushed.py": "x = 1\n"})
    copy.write({"edited.py": "y = 1\n"})

    found = gather(copy)

    assert (found.files, found.material.notes) == (["edited.py", "unpushed.py"], [])
    assert found.receipt.target == "main against origin/main"
    assert gather(copy, "working").files == ["edited.py"]


def test_on_another_branch_they_get_a_note_whose_command_reviews_them(clone, gather):
    copy = clone()
    copy.commit({"unpushed.py": "x = 1\n"})
    copy.git("switch", "--quiet", "--create", "next")

    found = gather(copy)

    (note,) = found.material.notes
    assert found.material.empty
    assert "1 unpushed commit on main" in note
    assert follow(note, gather, copy).files == ["unpushed.py"]


def test_a_stacked_branch_gets_a_note_whose_command_reviews_its_own_layer(clone, gather):
    copy = clone("--branch=topic")
    copy.commit({"lower.py": "x = 1\n"})
    assert gather(copy).material.notes == []
    copy.git("switch", "--quiet", "--create", "upper", "--track", "topic")
    copy.commit({"upper.py": "x = 1\n"})

    found = gather(copy)

    (note,) = found.material.notes
    assert found.files == ["app.py", "lower.py", "upper.py"]
    assert "2 commits of topic" in note
    alone = follow(note, gather, copy)
    assert (alone.files, alone.material.notes) == (["upper.py"], [])
