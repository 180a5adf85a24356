"""`--only` and `--exclude` narrow the diff, and leave the snapshot whole."""

import subprocess

import pytest

from quorum.core.errors import UsageError

FILES = {"pkg/api/a.py": "a = 1\n", "pkg/api/a.snap": "s\n", "pkg/b.py": "b = 1\n"}


def test_the_diff_is_narrowed_and_the_receipt_says_how(project, gather):
    project.commit(FILES)

    found = gather(project.path / "pkg", only=("api/",), exclude=("*.snap",))

    receipt = found.receipt
    assert (found.files, found.names) == (["pkg/api/a.py"], {*FILES, "app.py", "README.md"})
    assert (receipt.only, receipt.excluded) == (["pkg/api"], ["*.snap"])
    assert (receipt.changed_outside_paths, receipt.complete) == (3, True)
    shown = subprocess.check_output(found.material.see_it, shell=True, env=project.env, text=True)
    assert shown.count("diff --git") == 1


def test_a_glob_is_read_from_the_root_or_the_working_folder(project, gather):
    project.commit(FILES)
    for glob in ["api", "api/", "./api", "pkg/api/**", "api/*", "**/a.*"]:
        assert gather(project.path / "pkg", exclude=(glob,)).files == ["app.py", "pkg/b.py"], glob


def test_a_slip_is_explained(project, gather):
    project.commit(FILES)
    for options, said in [
        ({"only": ("pkg/apu",)}, "Use `pkg/api`"),
        ({"only": ("..",)}, "outside"),
        ({"exclude": ("",)}, "cannot take"),
        ({"exclude": ("!",)}, "cannot take"),
    ]:
        with pytest.raises(UsageError, match=said):
            gather(project, **options)


def test_a_secret_moved_outside_the_narrowed_diff_stays_out_of_the_snapshot(project, gather):
    project.commit({".env": "A=canary\n"})
    project.git("mv", ".env", "notes.txt")
    project.write(FILES)
    assert "canary" not in gather(project, "working", only=("pkg",)).everything


def test_a_review_of_all_lists_the_code_that_seats_must_open(project, gather):
    project.write({"pkg/__init__.py": "\n", "run": "#!/bin/sh\n", "a.min.js": "x", **FILES})
    everything = ["app.py", "pkg/api/a.py", "pkg/b.py", "run"]
    assert gather(project, "all").material.source_files == everything
    assert gather(project, "all", only=("pkg/api",)).material.source_files == ["pkg/api/a.py"]
    assert gather(project).material.source_files == []
