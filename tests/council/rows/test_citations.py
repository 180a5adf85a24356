import pytest

from rig.user import answer, finding

JOIN = "path = os.path.join(ROOT, name)"
SOURCE = f"import os\n\n\n@cached\ndef load(name):\n    {JOIN}\n    return open(path)\n"

# path, line, quote -> citation, path, line
CASES = {
    "exact": (("io.py", 6, JOIN), ("verified", "io.py", 6)),
    "other spacing": (("io.py", 6, "path=os.path.join( ROOT,name )"), ("verified", "io.py", 6)),
    "two lines": (("io.py", 7, f"{JOIN}\nreturn open(path)"), ("verified", "io.py", 7)),
    "diff marks": (("io.py", 6, f"+    {JOIN}\n+    return open(path)"), ("verified", "io.py", 6)),
    "line number": (("io.py", 6, f"6: {JOIN}"), ("verified", "io.py", 6)),
    "fenced": (("io.py", 6, f"```python\n{JOIN}\n```"), ("verified", "io.py", 6)),
    "elided": (("io.py", 6, f"import os\n...\n{JOIN}"), ("verified", "io.py", 6)),
    "escaped at": (("io.py", 4, "\\@cached"), ("verified", "io.py", 4)),
    "remark added": (("io.py", 6, f"{JOIN}  # <-- traversal"), ("verified", "io.py", 6)),
    "bare file name": (("deep.py", 1, "depth = 1"), ("verified", "src/pkg/deep.py", 1)),
    "diff prefix": (("b/io.py", 6, JOIN), ("verified", "io.py", 6)),
    "line in path": (("./io.py:6", None, JOIN), ("verified", "io.py", 6)),
    "removed line": (("app.py", 2, "max(len(values), 1)"), ("verified", "app.py", 2)),
    "deleted file": (("README.md", 1, "# Statistics"), ("verified", "README.md", 1)),
    "wrong line": (("io.py", 1, JOIN), ("moved", "io.py", 6)),
    "no line": (("io.py", None, JOIN), ("moved", "io.py", 6)),
    "no quote": (("io.py", 5, None), ("unquoted", "io.py", 5)),
    "no path": ((None, None, None), ("none", None, None)),
    "withheld file": ((".env", 1, None), ("none", ".env", 1)),
    "past the end": (("io.py", 99, None), ("false", "io.py", 99)),
    "invented quote": (("io.py", 6, "eval(name)"), ("false", "io.py", 6)),
    "half invented": (("io.py", 6, f"{JOIN}\neval(name)"), ("false", "io.py", 6)),
    "invented file": (("ghost.py", 999, None), ("false", "ghost.py", 999)),
    "climbing": (("../" * 20 + "etc/passwd", 1, "root"), ("false", "../" * 20 + "etc/passwd", 1)),
    "absolute": (("/etc/passwd", 1, "root"), ("false", "/etc/passwd", 1)),
    "nul": (("io\0.py", 1, None), ("false", "io\0.py", 1)),
}


def test_each_kind_of_citation_is_judged_by_the_snapshot(user, project):
    (project.path / "README.md").unlink()
    project.commit({"io.py": SOURCE, ".env": "A=1\n", "src/pkg/deep.py": "depth = 1\n"})
    cited = [
        finding(name, path=path, line=line, quote=quote)
        for name, ((path, line, quote), _) in CASES.items()
    ]
    user.council(only=answer(*cited))

    members = [member for row in user.review(project)["rows"] for member in row["members"]]

    members = [each for each in members if each["label"] != "quorum"]
    judged = {each["title"]: (each["citation"], each["path"], each["line"]) for each in members}
    assert judged == {name: expected for name, (_, expected) in CASES.items()}


@pytest.mark.usefixtures("in_process")
def test_a_false_citation_blocks_and_is_unverified_until_a_second_seat_raises_it(user, project):
    invented = finding("checkout logs the card number", path="ghost.py", line=9, quote="log(card)")
    user.council(first=answer(invented), second=answer())
    alone = user.review(project)
    user.council(second=answer(invented))
    together = user.review(project, "--fresh")

    assert (alone["verdict"], alone["rows"][0]["unverified"]) == ("request-changes", True)
    assert (together["verdict"], together["rows"][0]["unverified"]) == ("request-changes", False)


@pytest.mark.usefixtures("in_process")
def test_live_changed_code_near_the_given_line_is_preferred(user, project):
    filler = [f"step({number})\n" for number in range(24)]
    before = [*filler[:6], "charge(card)\n", *filler[6:], "refund(card)\n"]
    project.git("switch", "--quiet", "main")
    project.commit({"pay.py": "".join(before)})
    project.git("switch", "--quiet", "--create", "pay")
    added = ["if ready:\n", "    wait()\n", "    charge(card)\n", "    refund(card)\n"]
    project.commit({"pay.py": "".join([*filler, "refund(card)\n", *added])})
    cited = {("charge", 27): 28, ("charge", 7): 7, ("refund", 26): 29, ("refund", 25): 25}
    said = [
        finding(f"{name} {line}", path="pay.py", line=line, quote=f"{name}(card)")
        for name, line in cited
    ]
    user.council(only=answer(*said))

    members = [member for row in user.review(project)["rows"] for member in row["members"]]

    assert {each["title"]: (each["citation"], each["line"]) for each in members} == {
        f"{name} {given}": ("verified" if given == found else "moved", found)
        for (name, given), found in cited.items()
    }
