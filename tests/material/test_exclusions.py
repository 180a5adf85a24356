"""Secrets never reach a seat, and code cannot avoid review by posing as a secret."""

import base64
import random
import shutil

import pytest

from quorum.core.errors import UsageError
from quorum.material.exclusions import Exclusions
from quorum.material.snapshot import read_text

TOKEN = "ghp_" + "a1B2" * 9
OTHER_TOKEN = "ghp_" + "c3D4" * 9
SETTINGS = "".join(f"SETTING_{n}=canary{n}\n" for n in range(6))


@pytest.mark.parametrize("target", [None, "main..topic", "all"])
def test_no_secret_reaches_the_material(project, gather, user, target):
    (user.home / ".ssh").mkdir()
    (user.home / ".ssh/id").write_text("canary")
    project.commit({"old.py": f"key = '{TOKEN}'\n"})
    project.git("branch", "--force", "main")
    project.git("branch", "--move", f"topic-{TOKEN}")
    (project.path / "keys").symlink_to(user.home / ".ssh")
    (project.path / "alias").symlink_to(".env")
    files = {
        ".env": "A=canary",
        "web/.npmrc": "canary",
        ".env.example": "A=",
        "old.py": "key = 1\n",
    }
    files |= {".gitignore": "local/\n", "local/.env": "canary", "wide.txt": TOKEN.encode("utf-16")}
    project.commit(files, f"Drop {TOKEN}")

    found = gather(project, target and target.replace("topic", "HEAD"))

    assert "canary" not in found.everything
    assert TOKEN not in found.everything
    assert found.omitted == {".env": "secret", "web/.npmrc": "secret"}
    assert ".env.example" in found.names
    assert found.receipt.redactions == (1 if target == "all" else 2)
    assert found.receipt.complete


def test_a_change_in_the_middle_of_a_key_shows_without_the_key(project, gather):
    lines = base64.encodebytes(random.Random(1).randbytes(1200)).decode().splitlines()

    def key():
        return "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----"])

    project.commit({"deploy.txt": key()})
    lines[10] = lines[10][::-1]
    project.write({"deploy.txt": key()})

    found = gather(project, "working")

    assert "@@ -9,7 +9,7 @@" in found.diff
    assert "\n-[REDACTED]\n+[REDACTED]\n" in found.diff
    assert not any(line in found.everything for line in lines)


def test_a_change_to_a_masked_value_alone_is_shown(project, gather):
    project.commit({"a.py": f"kept = '{TOKEN}'\nkey = '{TOKEN}'\n"})
    project.write({"a.py": f"kept = '{TOKEN}'\nkey = '{OTHER_TOKEN}'\n"})
    diff = gather(project, "working").diff
    assert diff.endswith("\n kept = '[REDACTED]'\n-key = '[REDACTED]'\n+key = '[REDACTED]'\n")


@pytest.mark.parametrize(
    ("name", "extra", "complete"),
    [("notes.txt", "", True), ("ci.yml", "run: evil\n" * 50, False), ("settings.py", "", False)],
)
def test_a_secret_file_stays_secret_under_a_new_name(project, gather, name, complete, extra):
    project.commit({".env": SETTINGS})
    (project.path / ".env").unlink()
    project.write({name: SETTINGS + extra, "other.py": "x = 1\n"})

    found = gather(project, "working")

    assert "canary" not in found.everything
    assert (found.files, found.receipt.complete) == (["other.py"], complete)


def test_a_file_renamed_to_a_secret_name_does_not_show_as_a_deletion(project, gather):
    project.commit({"settings.txt": SETTINGS})
    project.git("mv", "settings.txt", ".env")
    assert "canary" not in gather(project, "staged").everything


def test_only_links_that_stay_inside_are_in_the_snapshot(project, gather, user):
    project.write({"d/f": "x\n"})
    inside = {"d/up": "../app.py", "folder": "d", "d/root": ".."}
    outside = {"abs": str(project.path / "app.py"), "back": "../snapshot/app.py"}
    outside |= {"climb": "d/root/..", "d/far": "../../x", "loop": "loop"}
    for name, target in (inside | outside).items():
        (project.path / name).symlink_to(target)

    found = gather(project)

    assert found.names == {"app.py", "README.md", "d/f", *inside}
    assert read_text(found.snapshot, "folder/f") == "x\n"
    for path in ("../snapshot/app.py", "/etc/passwd", "d", "ghost.py", "a\0b", "", "\ud800"):
        assert read_text(found.snapshot, path) is None
    shutil.rmtree(found.snapshot)


def test_a_folder_replaced_by_a_link_is_not_read_through(project, gather, user):
    project.commit({"conf/a.txt": "ours\n"})
    shutil.rmtree(project.path / "conf")
    (user.home / "a.txt").write_text("canary\n")
    (project.path / "conf").symlink_to(user.home)
    found = gather(project, "working")
    assert found.files == ["conf", "conf/a.txt"]
    assert "canary" not in found.everything


def test_code_cannot_pass_for_binary_or_generated(project, gather):
    files = {
        "evil.py": b"# \0\0\0\0\0\0\0\0\nrun_evil(now)\n",
        "evil": b"# \0\nrun_evil(now)\n",
        "evil.png": b"#!/bin/sh\n\0\nrun_evil(now)\n",
    }
    project.commit(files | {".gitattributes": "* -diff linguist-generated\n"})
    (diffs,) = gather(project).material.parts
    assert {diff.path for diff in diffs if "\n+run_evil(now" in diff.text} == files.keys()


def test_a_deletion_cannot_hide_in_a_rename_to_a_binary_file(project, gather):
    project.commit({"checks.py": SETTINGS})
    project.git("rm", "--quiet", "checks.py")
    project.write({"checks.dat": SETTINGS + "\0"})
    found = gather(project, "working")
    assert (found.files, found.omitted) == (["checks.py"], {"checks.dat": "program"})


def test_binary_and_generated_files_are_expected(project, gather):
    noise = random.Random(1).randbytes(3_000_000)
    project.write({"logo.png": b"\x89PNG\r\n\x1a\n\0", "blob": noise, "a.js.map": "x"})

    found = gather(project)

    assert found.omitted == {"logo.png": "binary", "blob": "program", "a.js.map": "generated"}
    assert found.receipt.complete
    alone = gather(project, "working")
    assert (alone.material.empty, alone.receipt.complete) == (False, True)


@pytest.mark.parametrize("target", ["working", "staged"])
def test_quorumignore_hides_but_a_change_cannot_hide_itself(project, gather, target):
    project.commit({".quorumignore": "private/\n!.env\n[z-a]\n!\n", "private/old.py": "canary\n"})
    project.write({"private/new.py": "canary\n", ".env": "canary", "app.py": "x = 1\n"})
    project.git("add", "--all")
    found = gather(project, target)
    assert found.omitted == {"private/new.py": "ignored", ".env": "secret"}
    assert found.receipt.complete

    project.write({".quorumignore": "app.py\n.quorumignore\n"})
    project.git("add", "--all")
    found = gather(project, target)
    assert found.omitted["app.py"] == "hidden-by-change"
    assert (found.files, found.receipt.complete) == ([".quorumignore"], False)
    assert "canary" not in found.everything


def test_the_users_own_untracked_rules_apply_to_every_target(project, gather):
    project.commit({"b.py": "canary\n"})
    project.write({".git/info/exclude": ".quorumignore\n", ".quorumignore": "b.py\r\n"})
    for target in (None, "main..topic", "all"):
        found = gather(project, target)
        assert (found.omitted, found.receipt.complete) == ({"b.py": "ignored"}, True)
        assert "canary" not in found.everything


def test_rules_that_cannot_be_read_stop_the_run(project, gather):
    (project.path / ".quorumignore").symlink_to("README.md")
    with pytest.raises(UsageError, match="not a link"):
        gather(project)


def test_a_large_binary_file_with_a_text_header_is_expected(project, gather):
    why = {"a.pdf": "binary", "a.safetensors": "program"}
    content = b"header\n" * 2000 + bytes(range(256)) * 10_000
    project.write(dict.fromkeys(why, content) | {"notes.dat": "text\n"})

    collected = gather(project)

    assert (collected.omitted, collected.receipt.complete) == (why, True)


def test_judging_a_folder_at_once_hides_just_what_judging_each_file_does(tmp_path):
    rng = random.Random(0)
    folders = ["", "src/", "src/deep/", "Docs/", ".SSH/", "gh/", ".aws/", "../", ".GIT/", "a//"]
    names = [
        "a.py",
        "b.md",
        "rc",
        "ID_RSA",
        ".env",
        "hosts.yml",
        "credentials",
        ".git",
        "..",
        "x.Key",
    ]
    rules = {"Docs/.quorumignore": b"*.md\n", "src/.quorumignore": b"deep/\n"}
    exclusions = Exclusions(tmp_path, {}, before=rules.get, in_change={}.get, local={}.get)
    seen = set()
    for _ in range(500):
        paths = {rng.choice(folders) + rng.choice(names) for _ in range(rng.randint(1, 8))}
        seen.update(map(exclusions.reason, paths))

        assert set(exclusions.hidden(paths)) == set(filter(exclusions.reason, paths))
    assert seen == {None, "secret", "ignored", "unsafe-path"}


def test_a_blank_file_is_no_copy_of_a_blank_secret_or_hidden_file(project, gather):
    project.commit({".env": "\n", "old/__init__.py": "\n", ".quorumignore": "old/\n"})
    project.git("rm", "--quiet", "-r", "old")
    project.write({"new/__init__.py": "\n", "new/code.py": "x = 1\n"})

    receipt = gather(project, "working").material.receipt

    assert receipt.files == ["new/__init__.py", "new/code.py"]
