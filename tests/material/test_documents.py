import os

import pytest

from quorum.core.errors import UsageError

PLAN = "# Café plan\n\nIt costs 5 € with ghp_" + "a1B2" * 9 + "\n"


def test_a_plan_reads_the_same_however_it_was_saved(project, gather):
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "cp1252"]:
        project.write({"docs/plan.md": PLAN.replace("\n", "\r\n").encode(encoding)})
        plan = gather(project.path / "docs", change=False, plan_path="plan.md").material.plan
        assert (plan.path, plan.text) == (
            "docs/plan.md",
            "# Café plan\n\nIt costs 5 € with [REDACTED]\n",
        )


@pytest.mark.parametrize("option", ["plan_path", "scope_path"])
def test_a_document_that_may_not_be_read_is_refused(project, gather, user, option):
    (user.home / "outside.md").write_text("text")
    project.write({".env": "A=1", "blank.md": " \n", "big.md": "x" * (2**20 + 1), "ok.md": "text"})
    (project.path / "out.md").symlink_to(user.home / "outside.md")
    (project.path / "env.md").symlink_to(".env")
    for name, target in {"loop": "loop", "up": user.home, "trick": "loop/../up"}.items():
        (project.path / name).symlink_to(target)
    os.mkfifo(project.path / "pipe.md")
    refusals = {
        "outside": [
            str(project.path / "ok.md"),
            "../project/ok.md",
            "out.md",
            "trick/outside.md",
            "a\0b",
        ],
        "secrets": [".env", "env.md", ".git/config"],
        "regular file": ["pipe.md", "."],
        "No such file": ["ghost.md"],
        "empty": ["blank.md"],
        "1 MB": ["big.md"],
    }
    for said, paths in refusals.items():
        for path in paths:
            with pytest.raises(UsageError, match=said):
                gather(project, **{option: path})
    assert '"text":"text"' in gather(project, **{option: "ok.md"}).everything


def test_a_scope_knows_whether_the_change_edits_it(project, gather):
    project.commit({"scope.md": "Only the mean.\n", "pkg/a.py": "a = 1\n"})
    (project.path / "link.md").symlink_to("scope.md")
    assert not gather(project, "working", scope_path="scope.md").material.scope.edited
    assert gather(project, "working", scope_path="link.md").material.scope.edited
    assert gather(project, scope_path="scope.md", paths=("pkg",)).material.scope.edited


def test_a_plan_given_as_text_is_masked_and_checked_like_a_file(project, gather):
    found = gather(project, change=False, plan_text="\ufeffUse ghp_" + "a1B2" * 9 + "\r\n")
    assert (found.material.plan.text, found.receipt.redactions) == ("Use [REDACTED]\n", 1)
    assert gather(project, change=False, plan_text="Other").receipt.digest != found.receipt.digest
    for text, said in ((" \n", "is empty"), ("x" * 1_100_000, "1 MB"), ("a\0b\0\0", "not text")):
        with pytest.raises(UsageError, match=said):
            gather(project, change=False, plan_text=text)
    with pytest.raises(UsageError, match="only one"):
        gather(project, change=False, plan_text="A plan", plan_path="README.md")
