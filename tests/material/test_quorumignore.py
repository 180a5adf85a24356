"""`.quorumignore` hides whatever git would hide with the same rules."""

import random
from pathlib import Path

import pytest

from quorum.core.errors import UsageError
from quorum.git.client import NO_USER_SETTINGS, Git
from quorum.material.exclusions import Exclusions
from rig.council import long_run

FOLDERS = ["", "a/", "b/", "a/b/", "a/a/", "b/a/b/", "A/", "x y/"]
NAMES = ["ab", "a.md", "b.md", "B.MD", "c1", "#c", "!c", "c ", "[c]", "*", "-", "]"]
PATHS = [folder + name for folder in FOLDERS for name in NAMES]
GLOBS = [
    *("a", "b", "a", "b", "*", "*", "**", "**", "***", "*.md", "a*", "*b*", "?", "??", "*.*d", "A"),
    *("x y", "[ab]", "[!a]*", "[^b].md", "[a-c]?", "[z-a]", "[a-]", "c[[:digit:]]", "\\[c]"),
    *("[[:upper:]]*", "\\*", "\\#c", "#c", "\\!c", "c\\ ", "**.md", "a**b"),
]


def random_rules(rng):
    def line():
        path = "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 1, 2, 2, 3, 4])))
        return rng.choice(["", "", "", "!", "!", "/", "!/"]) + path + rng.choice(["", "", "/"])

    return "".join(line() + rng.choice(["\n", "\r\n"]) for _ in range(rng.randint(1, 8))).encode()


@pytest.mark.parametrize("ignore_case", ["false", "true"])
def test_random_rules_hide_what_git_check_ignore_names(tmp_path, ignore_case):
    rng, git = random.Random(ignore_case), Git(tmp_path, NO_USER_SETTINGS)
    rules, paths = {}, []
    # Each case has a folder of its own, so that one git process judges them all.
    for case in range(long_run(120)):
        for folder in ["", *rng.sample(FOLDERS[1:], 2)]:
            text = rules[f"{case}/{folder}.quorumignore"] = random_rules(rng)
            (tmp_path / f"{case}/{folder}").mkdir(parents=True, exist_ok=True)
            (tmp_path / f"{case}/{folder}.gitignore").write_bytes(text)
        paths += [f"{case}/{path}" for path in PATHS]
    git.run("init", "--quiet")
    git.run("config", "core.ignorecase", ignore_case)
    literal = Git(tmp_path, NO_USER_SETTINGS | {"GIT_LITERAL_PATHSPECS": "0"})
    named = literal.run("check-ignore", "--stdin", "-z", stdin="\0".join(paths).encode())

    ours = Exclusions(tmp_path, git.settings(), before=rules.get, in_change={}.get, local={}.get)

    assert set(filter(ours.reason, paths)) == set(named.decode().split("\0")[:-1])
    assert 0.1 < named.count(b"\0") / len(paths) < 0.9


SLIPS = [
    *("./data/é.csv", "data\\é.csv", ".\\data\\*.csv", "é.csv  # note", "\t é.csv\t"),
    *('"data/é.csv"', "'data/'", "e\u0301.csv", "*/*.{tsv, csv}", "/home/me/data"),
]


@pytest.mark.parametrize(
    "line", [*(line.encode() for line in SLIPS), "data\r\n".encode("utf-16-le"), b"\xe9.csv"]
)
def test_a_line_hides_what_it_was_meant_to(line):
    rules = {".quorumignore": b"  # other.csv\napp/[id].ts\n" + line}
    ours = Exclusions(Path("/home/me"), {}, before=rules.get, in_change={}.get, local={}.get)
    hidden = ["data/é.csv", "data/e\u0301.csv", "app/[id].ts"]
    assert [*filter(ours.reason, [*hidden, "other.csv", "app/note.ts"])] == hidden


def test_a_line_that_cannot_be_read_is_refused_with_its_number(project, gather):
    for line in ["é.csv".encode("utf-16-le"), b"[[:odd:]]", b"*a" * 9, b"{a,b}" * 9]:
        project.write({".quorumignore": b"*.log\n" + line})
        with pytest.raises(UsageError, match=r"Line 2 of \.quorumignore"):
            gather(project)


@pytest.mark.parametrize("target", [None, "topic", "all"])
def test_a_hidden_folder_stays_hidden_and_a_subfolder_has_its_own_rules(project, gather, target):
    project.commit({".quorumignore": "private/\n!*.md\n", "docs/.quorumignore": "/*.md\n!ok.md\n"})
    project.git("branch", "--force", "main")
    hidden = {"private/deal.md": "canary\n", "docs/deal.md": "canary\n"}
    project.commit(hidden | {"docs/ok.md": "Fine\n", "deal.md": "Fine\n"})

    found = gather(project, target)

    assert found.omitted == dict.fromkeys(hidden, "ignored")
    assert {"docs/ok.md", "deal.md"} <= found.names
    assert "canary" not in found.everything


@pytest.mark.parametrize("target", [None, "topic"])
def test_a_change_cannot_hide_itself_with_a_file_in_a_subfolder(project, gather, target):
    project.commit({"pkg/.quorumignore": "*\n", "pkg/sly.py": "x = 1\n"})

    found = gather(project, target)

    assert found.omitted == {"pkg/sly.py": "hidden-by-change"}
    assert "pkg/.quorumignore" in found.files
    assert not found.receipt.complete


def test_personal_rules_apply_in_a_linked_worktree(user, project, gather):
    project.commit({"b.py": "canary\n", "pkg/c.py": "canary\n", "pkg/d.py": "d = 1\n"})
    linked = user.home / "Code/linked"
    project.git("worktree", "add", "--quiet", "-b", "other", str(linked))
    project.commit({"other/.quorumignore": "*\n"})
    personal = {".quorumignore": "b.py\n", "pkg/.quorumignore": "c.py\n"}
    project.write({".git/info/exclude": ".quorumignore\n", **personal})
    type(project)(linked, user.env).write({"other/e.py": "e = 1\n"})

    found = gather(linked)

    assert found.omitted == {"b.py": "ignored", "pkg/c.py": "ignored"}
    assert {"pkg/d.py", "other/e.py"} <= set(found.files)
    assert "canary" not in found.everything


@pytest.mark.parametrize("target", ["working", "staged"])
def test_a_hidden_folder_stays_hidden_in_the_change_that_moves_it(project, gather, target):
    hidden = {f"private/{name}": f"canary of {name}\n" for name in ("a.csv", "deep/b.csv")}
    project.commit({".quorumignore": "private/\n"} | hidden)
    project.git("mv", "private", "internal")
    project.git("mv", "README.md", "GUIDE.md")

    moved = gather(project, target)
    project.write({"internal/deep/b.csv": "a rewritten canary\n"})
    project.git("add", "--all")
    edited = gather(project, target)

    assert (moved.files, moved.receipt.complete) == (["GUIDE.md"], True)
    assert "moves 2 files that .quorumignore hid" in moved.material.notes[0]
    assert edited.omitted["internal/deep/b.csv"] == "moved-hidden"
    assert not edited.receipt.complete
    assert "canary" not in moved.everything + edited.everything


@pytest.mark.parametrize("options", [{"target": "all"}, {"change": False}])
def test_an_uncommitted_move_uncovers_nothing_in_a_run_without_a_diff(project, gather, options):
    project.commit({".quorumignore": "private/\n", "private/a": "canary\n", ".env": "A=canary\n"})
    for old, new in {"private": "internal", ".env": "values", "README.md": "GUIDE.md"}.items():
        project.git("mv", old, new)

    found = gather(project, **options)

    assert "GUIDE.md" in found.names
    assert "canary" not in found.everything
