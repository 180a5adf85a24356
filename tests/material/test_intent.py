"""Seats learn what the author meant, and can read what the change replaced."""

import pytest

from rig import clis
from rig.user import CLEAN_APP, answer, finding

pytestmark = pytest.mark.usefixtures("in_process")

TOKEN = "ghp_" + "a1B2" * 9


def test_whole_commit_messages_are_sent_masked_as_claims_and_within_a_budget(user, project):
    user.council(first=answer())
    project.commit({"a.py": "a = 1\n"}, f"Add a\n\nIt must never be zero.\nUse {TOKEN}")
    project.commit({"b.py": "b = 1\n"}, "Add b\n\n" + "Many words. " * 2000)

    user.review(project)

    sent = user.models.sent().replace("\\n", "\n")
    claims = sent.partition("These are claims to check")[2]
    assert "Commit: Add a\n\nIt must never be zero.\nUse [REDACTED]" in claims
    assert 100 < claims.count("Many words.") < 130
    assert "installed dependencies" in sent


def test_old_versions_are_masked_and_never_take_a_name_of_the_projects(project, gather):
    lines = "".join(f"line_{n} = 1\n" for n in range(20))
    project.commit({".quorum-before/app.py": "own\n", "a.py": f"{lines}k = '{TOKEN}'\n"})
    project.commit({".env": "A=canary\n", "gone.py": "gone = 1\n"})
    project.git("rm", "--quiet", "a.py", "gone.py", ".env")
    project.write({"b.py": lines, "new.py": "new = 1\n"})

    found = gather(project, "working")

    folder = found.snapshot / found.material.old_versions
    old = {path.name: path.read_text() for path in folder.glob("[!.]*")}
    assert old == {"a.py": f"{lines}k = '[REDACTED]'\n", "gone.py": "gone = 1\n"}
    assert (found.snapshot / ".quorum-before/app.py").read_text() == "own\n"
    assert "canary" not in found.everything


def test_a_seat_reads_an_old_version_and_cannot_cite_it_as_live_code(user, project):
    project.commit({"app.py": "# Outside the diff\n" + "\n" * 9 + CLEAN_APP})
    project.write({"app.py": "# Outside the diff\n" + "\n" * 9 + "mean = None\n"})
    path = ".quorum-before/app.py"
    cited = finding(path=path, line=12, quote=CLEAN_APP.split("\n")[1], severity="low")
    script = clis.on_snapshot([{"read": "{snapshot}/" + path}, {"answer": answer(cited)}])
    user.api_seat("first", script)

    result = user.review(project, "working")

    assert "`.quorum-before/PATH`" in user.models.sent()
    assert "Outside the diff" in user.models.sent()
    assert [row["path"] for row in result["rows"]] == ["app.py"]


@pytest.mark.needs("sandbox")
def test_a_proof_runs_without_the_old_versions(user, project):
    def script(request):
        content = "import os\nprint(sorted(os.listdir()))"
        proof = {"row": "F1", "path": "p.py", "content": content, "command": ["python3", "p.py"]}
        return {"answer": {"proofs": [proof]} if "### F1" in request.text else answer(finding())}

    user.api_seat("first", script)
    (row,) = user.review(project, "--prove")["rows"]
    assert row["proof"]["head"]["output"] == "['README.md', 'app.py', 'p.py']"


def test_a_seat_without_tools_gets_the_function_around_each_hunk(user, project):
    def script(request):
        refusal = {"status": 400, "message": "small does not support tools"}
        return refusal if "tools" in request.body else {"answer": answer()}

    def files(value):
        body = "".join(f"        step({value if n == 9 else n})\n" for n in range(20))
        python = f"class A:\n    def edited(self):\n{body}\n    def other(self):\n        pass\n"
        java = f"class B {{\n  int edited() {{\n    if (x) {{\n{body}    }}\n  }}\n  int other;\n}}"
        return {"a.py": python, "B.java": java}

    user.api_seat("small", script)
    project.commit(files(9))
    project.write(files("broken"))

    assert user.review(project, "working", "--agent", "small")["verdict"] == "approve"

    with_tools, without = (request.text for request in user.models.requests)
    assert "step(19)" not in with_tools
    around = without.partition("The functions around")[2]
    assert all(f"{path}, from line 2:" in around for path in ("a.py", "B.java"))
    assert (around.count("step(19)"), around.count("other")) == (2, 0)


def test_what_seats_learn_of_intent_adds_little_to_the_prompt(user, project):
    user.council(first=answer())
    lines = [f"    total_{n} = price(order, {n}) + tax\n" for n in range(300)]
    project.write({"app.py": "".join(lines)})
    user.review(project, "working")
    project.commit({}, "Add totals\n\n" + "Many words. " * 2000)
    user.review(project, "HEAD", "--fresh")
    plain, with_message = (len(request.text) for request in user.models.requests)
    assert plain < with_message < plain * 1.12
