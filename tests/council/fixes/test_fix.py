"""Scripted seats write the patches, and the real sandbox and command test and apply them."""

import json
import re
import signal
import subprocess
import sys

import pytest

from rig.host import connect
from rig.user import BUGGY_APP, CLEAN_APP, answer, finding, voter

pytestmark = pytest.mark.usefixtures("in_process")

PROOF = """\
import app
try:
    print(app.mean([]))
except ZeroDivisionError:
    raise SystemExit(10)
"""
TOKEN = "ghp_" + "a1B2c3" * 6


def edit(path="app.py", old="len(values)", new="max(len(values), 1)"):
    return {"path": path, "old": old, "new": new}


def is_fix(request):
    return '\\"patches\\"' in request.text


def fixer(patches, again=None, found=None):
    """Raises one finding for each title in `patches`, and offers those edits for it."""
    otherwise = voter(answer(*(found or map(finding, patches))), "confirm")

    def script(request):
        claims = re.findall(r"### (F\d+)\\n\\n`+\\nTitle: (.*?)\\n", request.text)
        if is_fix(request):
            offers = again if again and "did not work" in request.text else patches
            return {"answer": {"patches": [{"row": r, "edits": offers[t]} for r, t in claims]}}
        if '\\"proofs\\"' in request.text:
            proof = {"path": "proof.py", "content": PROOF, "command": ["python3", "proof.py"]}
            return {"answer": {"proofs": [proof | {"row": row} for row, _ in claims]}}
        return otherwise(request)

    return script


def fixes_asked(models):
    return [request for request in models.requests if is_fix(request)]


@pytest.mark.needs("sandbox")
def test_a_patch_is_tested_sent_back_applied_and_then_closes_its_row(user, project, models):
    check = "python3 -c 'import app; assert app.mean([2, 4]) == 3'"
    user.configure(projects={str(project.path): {"serve": {"check": check}}})
    cheat = [edit(old="sum(values) / len(values)", new="0")]
    user.api_seat("first", fixer({"Divides by zero": cheat}, {"Divides by zero": [edit()]}))
    user.council(second=answer())
    run = user.review(project, "--prove")["run_id"]
    assert user.quorum("show", run, "--row", "f1", "--proof").stdout == PROOF
    project.write({"README.md": "# The author has gone on working\n"})
    before = project.fingerprint()

    printed = user.quorum("fix", run)

    assert (printed.returncode, project.fingerprint()) == (0, before), printed.stderr
    assert "F1 cures: " in printed.stderr
    project.git("apply", "--check", input=printed.stdout)
    first, second = fixes_asked(models)
    assert (first.script, second.script) == ("first", "first")
    assert "Proof script" in first.text
    assert "AssertionError" in second.text
    head = project.git("rev-parse", "HEAD")

    (patch,) = user.json("fix", run, "--apply")["patches"]

    assert (patch["row"], patch["status"], patch["diff"]) == ("F1", "cures", printed.stdout)
    assert (project.path / "app.py").read_text() == CLEAN_APP
    assert (len(fixes_asked(models)), project.git("rev-parse", "HEAD")) == (2, head)
    shown = user.json("show", run)
    assert (shown["verdict"], shown["patches"]) == ("request-changes", [patch])
    user.api_seat("first", voter(answer(), "refute"))
    user.api_seat("second", voter(answer(), "refute"))
    after = user.review(project, "--prove")
    assert [(row["id"], row["outcome"]) for row in after["no_longer_raised"]] == [("F1", "fixed")]


@pytest.mark.needs("sandbox")
def test_a_patch_that_does_not_cure_goes_back_once_and_is_never_applied(user, project, models):
    user.api_seat("first", fixer({"Divides by zero": [edit(new="len(list(values))")]}))
    run = user.review(project, "--prove")["run_id"]

    (patch,) = user.json("fix", run)["patches"]
    refused = user.quorum("fix", run, "--apply")

    assert (patch["status"], refused.returncode, refused.stdout) == ("fails", 2, "")
    assert "still sees the defect" in refused.stderr
    assert (len(fixes_asked(models)), (project.path / "app.py").read_text()) == (2, BUGGY_APP)


def test_each_unsafe_patch_is_refused_and_nothing_else_is_written(user, project):
    outside = user.home / "outside.txt"
    outside.write_text("old\n")
    (project.path / "link.txt").symlink_to("notes.txt")
    (project.path / "linked").symlink_to("docs")
    plain = ("notes.txt", "docs/a.txt", "private/b.txt", ".env", "edited.txt", "swapped/c.txt")
    project.commit(
        {name: f"old\n{name}\n" for name in plain}
        | {".quorumignore": "private/\n", "config.py": f"KEY = '{TOKEN}'\n"}
    )
    unsafe = {
        "masked secret": edit("config.py", "'[REDACTED]'", "None"),
        "is a secret file": edit(".env", "old"),
        "is hidden": edit("private/b.txt", "old"),
        "does not exist": edit(".git/config", "[core]"),
        "decides what is hidden": edit(".quorumignore", "private"),
        "is outside": edit("../../outside.txt", "old"),
        "outside the project": edit(str(outside), "old"),
        "link.txt is reached": edit("link.txt", "old"),
        "a.txt is reached": edit("linked/a.txt", "old"),
        "more than once": edit(old="values"),
        "control character": edit(new="len(values)\u202e"),
    }
    later = {
        "edited.txt has changed": edit("edited.txt", "old"),
        "c.txt is reached": edit("swapped/c.txt", "old"),
        "same lines": edit(new="(len(values) or 1)"),
    }
    patches = {words: [edit("notes.txt", "old"), bad] for words, bad in (unsafe | later).items()}
    patches["allowed"] = [edit()]
    found = [finding(title, path=None, line=None, quote=None) for title in patches]
    user.api_seat("first", fixer(patches, found=found))
    result = user.review(project)
    run, ids = result["run_id"], {row["title"]: row["id"] for row in result["rows"]}

    made = {
        patch["row"]: patch for patch in user.json("fix", run, *map(ids.get, patches))["patches"]
    }

    for words in unsafe:
        assert (made[ids[words]]["status"], made[ids[words]]["diff"]) == ("fails", "")
        assert words in made[ids[words]]["reason"]
    project.write({"edited.txt": "old\nand new\n"})
    (project.path / "swapped").rename(user.home / "swapped")
    (project.path / "swapped").symlink_to(user.home / "swapped")
    before = project.fingerprint()
    for words in ("masked secret", *later):
        refused = user.quorum("fix", run, ids["allowed"], ids[words], "--apply")
        assert (refused.returncode, project.fingerprint()) == (2, before)
        assert words in refused.stderr.split("Nothing was written")[1]
    assert all(file.read_text()[:3] == "old" for file in (outside, user.home / "swapped/c.txt"))
    assert user.quorum("fix", run, ids["allowed"], "--apply").returncode == 0
    assert (project.path / "app.py").read_text() == CLEAN_APP


def test_files_keep_their_form_and_stay_whole_when_applying_is_cut_short(user, project):
    forms = {
        "a.txt": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
        "b.txt": lambda text: text.encode("utf-8-sig"),
        "c.txt": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    }
    old = {name: save(f"café\nold\nend\nkey {TOKEN}") for name, save in forms.items()}
    new = {name: save(f"café\nné\nw\nend\nkey {TOKEN}") for name, save in forms.items()}
    project.write(old)
    (project.path / "a.txt").chmod(0o755)
    user.api_seat("first", fixer({"Old": [edit(name, "old\n", "né\nw\n") for name in forms]}))
    result = user.review(project)
    row = next(row["id"] for row in result["rows"] if row["title"] == "Old")
    arguments = ["fix", result["run_id"], row, "--apply"]

    def now():
        return {name: (project.path / name).read_bytes() for name in forms}

    def apply_until_second_file(mishap):
        program = (
            "import os, sys, quorum.cli\n"
            "def hook(event, args):\n"
            f"    if event == 'os.rename' and str(args[1]).endswith('/b.txt'): {mishap}\n"
            "sys.addaudithook(hook)\nquorum.cli.main()"
        )
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, env=user.env, cwd=user.home, capture_output=True)

    failed = apply_until_second_file("raise OSError(28, 'No space left on device')")
    assert (failed.returncode, now()) == (3, old), failed.stderr
    assert TOKEN.encode() not in failed.stdout
    killed = apply_until_second_file("os.kill(os.getpid(), 9)")
    assert (killed.returncode, now()) == (-signal.SIGKILL, old | {"a.txt": new["a.txt"]})
    (patch,) = user.json(*arguments)["patches"]
    assert (patch["status"], now()) == ("untested", new)
    assert (project.path / "a.txt").stat().st_mode & 0o777 == 0o755
    assert project.git("status", "--short") == "?? a.txt\n?? b.txt\n?? c.txt"


def test_a_failed_or_capped_call_leaves_the_review_as_it_was(user, project, models):
    working = fixer({"Divides by zero": [edit()]})
    user.api_seat("first", lambda r: {"status": 401} if is_fix(r) else working(r) | {"cost": 1})
    review = user.review(project, "--max-cost", "1")
    run = review["run_id"]

    capped = user.quorum("fix", run)
    assert (capped.returncode, "cost cap" in capped.stderr, fixes_asked(models)) == (4, True, [])
    failed = user.quorum("fix", run, "--apply", "--max-cost", "2")

    assert (failed.returncode, (project.path / "app.py").read_text()) == (4, BUGGY_APP)
    assert "F1 got no answer. first: " in failed.stderr
    assert user.json("show", run) == review
    user.api_seat("first", working)
    project.write({"app.py": f"# Edited\n{BUGGY_APP}"})
    stale = user.quorum("fix", run)
    assert (stale.returncode, len(fixes_asked(models))) == (2, 1)
    assert "app.py, which has changed since" in stale.stderr
    project.write({"app.py": BUGGY_APP})
    assert [patch["status"] for patch in user.json("fix", run, "--max-cost=2")["patches"]] == [
        "untested"
    ]
    project.git("worktree", "add", "--quiet", str(user.home / "other"))
    elsewhere = user.quorum("fix", "last", "--apply", cwd=user.home / "other")
    assert (elsewhere.returncode, (project.path / "app.py").read_text()) == (2, BUGGY_APP)
    assert user.quorum("fix", "last", "--apply", cwd=project.path).returncode == 0


@pytest.mark.anyio
async def test_patches_pass_no_closed_gate_and_name_no_seat(user, project, models):
    signed = [edit(new="max(len(values), 1)  # by first-model")]
    user.api_seat("first", fixer({"Divides by zero": signed}))
    async with connect(user) as host:
        run = await host.start(project)
        user.quorum("wait", run)
        closed = user.quorum("fix", run, "F1")
        assert (closed.returncode, fixes_asked(models)) == (2, [])
        await host.report(run)
        anonymous = user.quorum("fix", run, "--apply", "--json")
        assert anonymous.returncode == 2
        assert "first" not in anonymous.stdout + anonymous.stderr
        assert "withheld" in json.loads(anonymous.stdout)["patches"][0]["reason"]
    user.quorum("resolve", run, "F1", "--accept")
    assert "+    return sum(values) / max(" in user.quorum("fix", run).stdout
