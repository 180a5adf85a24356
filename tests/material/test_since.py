"""The diff between two reviews is true, small, and misses no changed line."""

import random
from itertools import chain

import pytest

from quorum.material.diff.since import changed_lines, changed_since
from quorum.material.diff.split import split
from rig.council import long_run

LINES = "".join(f"value_{n} = compute({n})\n" for n in range(200))
TOKENS = ["ghp_" + word * 9 for word in ("a1B2", "c3D4")]


def since(before, now):
    was = before.material
    return changed_since(was.parts, was.changed_files, now.material, now.snapshot)


def lines_of(diffs):
    return {line for _, line in changed_lines([diffs])}


def edit_at_random(project, chance):
    def line():
        common = ["\n", "}\n", "-- x\n", "\\\n", "@@ -1 +1 @@\n", "a\r\n", "日x" * 150 + "\n"]
        return chance.choice(common) if chance.random() < 0.4 else f"n{chance.random()}\n"

    files = sorted(project.path.glob("*.txt"))
    file, fresh = chance.choice(files), project.path / f'é "{chance.randrange(10**6)}.txt'
    action = chance.choice(["edit"] * 4 + ["add", "delete", "rename", "mode", "revert"])
    if action == "add" or len(files) < 3:
        fresh.write_bytes("".join(line() for _ in range(20)).encode())
    elif action == "delete":
        file.unlink()
    elif action == "rename":
        file.rename(fresh)
    elif action == "mode":
        file.chmod(file.stat().st_mode ^ 0o100)
    elif action == "revert":
        project.git("checkout", "HEAD", "--", f"{chance.randrange(3)}.txt")
    else:
        lines = file.read_bytes().splitlines(keepends=True)
        at = chance.randrange(len(lines) + 1)
        lines[at : at + chance.randrange(3)] = [line().encode() for _ in range(chance.randrange(4))]
        file.write_bytes(b"".join(lines).removesuffix(chance.choice([b"", b"", b"\n"])))


@pytest.mark.parametrize("seed", range(long_run(2)))
def test_git_applies_the_result_to_the_earlier_state_and_gets_the_present(project, gather, seed):
    def tree():
        project.git("add", "--all")
        return project.git("write-tree")

    chance = random.Random(seed)
    project.commit({f"{n}.txt": "".join(f"{n} {m}\n}}\n" for m in range(15)) for n in range(3)})
    before, earlier = gather(project, "working"), tree()
    for _ in range(12):
        for _ in range(chance.randrange(1, 4)):
            edit_at_random(project, chance)
        now, present = gather(project, "working"), tree()
        current = list(chain(*now.material.parts))
        diffs = since(before, now)

        assert changed_lines(split(current, 600, tight=True)) == changed_lines([current])
        # A file that comes whole starts from the base, which is not always the earlier state.
        if diffs and not any(d in current and d.path in before.diff for d in diffs):
            project.git("read-tree", earlier)
            project.git("apply", "--cached", input="".join(diff.text for diff in diffs))
            assert project.git("write-tree") == present
        assert bool(diffs) == (earlier != present)
        before, earlier = now, tree()


def test_a_small_fix_in_a_new_file_is_small_even_after_a_rename(project, gather):
    project.write({"new.py": LINES})
    before = gather(project)
    project.commit({})
    assert since(before, gather(project)) == []

    project.git("mv", "new.py", "renamed.py")
    project.write({"renamed.py": LINES.replace("compute(99)", "fixed(99)")})
    (diff,) = since(before, gather(project))

    assert "rename from new.py\n" in diff.text
    assert "@@ -97,7 +97,7 @@" in diff.text
    assert changed_lines([[diff]]) == {
        ("renamed.py", "-value_99 = compute(99)"),
        ("renamed.py", "+value_99 = fixed(99)"),
    }


def test_a_file_whose_base_has_moved_comes_whole(project, gather):
    project.commit({"a.py": LINES})
    project.write({"a.py": LINES + "mine = 1\n"})
    before = gather(project, "working")
    project.commit({"a.py": "theirs = 1\n" + LINES})
    project.write({"a.py": "theirs = 1\n" + LINES + "mine = 1\nmore = 1\n"})
    now = gather(project, "working")
    assert since(before, now) == now.material.parts[0]


def test_a_changed_secret_shows_though_its_masked_line_reads_the_same(project, gather):
    project.commit({"a.py": f"key = '{TOKENS[0]}'\n{LINES}"})
    project.write({"a.py": f"key = '{TOKENS[0]}'\n{LINES}x = 1\n"})
    before = gather(project, "working")
    project.write({"a.py": f"key = '{TOKENS[1]}'\n{LINES}x = 1\n"})
    diffs = since(before, gather(project, "working"))
    assert lines_of(diffs) >= {"-key = '[REDACTED]'", "+key = '[REDACTED]'"}


def test_a_crlf_checkout_gives_only_the_new_edit(project, gather):
    project.commit({"a.py": LINES})
    project.git("config", "core.autocrlf", "true")
    project.write({"a.py": f"first = 1\n{LINES}".replace("\n", "\r\n")})
    before = gather(project, "working")
    project.write({"a.py": f"first = 1\n{LINES}last = 1\n".replace("\n", "\r\n")})
    assert lines_of(since(before, gather(project, "working"))) == {"+last = 1"}


def test_a_link_that_left_the_change_is_named(project, gather):
    (project.path / "link").symlink_to("app.py")
    project.commit({})
    (project.path / "link").unlink()
    before = gather(project, "working")
    project.git("checkout", "link")
    (diff,) = since(before, gather(project, "working"))
    assert diff.text.endswith("This file is no longer part of the change\n")


def test_a_review_whose_texts_were_not_stored_is_followed_by_whole_files(project, gather):
    project.write({"same.py": LINES, "edited.py": LINES, "gone.py": "x = 1\n"})
    before = gather(project, "working")
    (project.path / "gone.py").unlink()
    project.write({"edited.py": LINES + "more = 1\n"})
    now = gather(project, "working")
    edited, gone = changed_since(before.material.parts, {}, now.material, now.snapshot)
    assert edited == now.material.parts[0][0]
    assert gone.text.endswith("This file is no longer part of the change\n")
