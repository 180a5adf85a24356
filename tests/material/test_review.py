"""These tests check the material that reaches the models, through the real command."""

import pytest

from rig.secret_shapes import MIXED, READABLE, SHAPES
from rig.user import answer

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.usefixtures("in_process")
def test_every_file_of_a_large_change_reaches_every_seat_and_no_secret_does(user, project):
    user.council(first=answer(), second=answer())
    files = {f"m{n:02}.py": f"# {'x' * 70}\n" * 100 + f"last_of_{n} = 1\n" for n in range(30)}
    project.commit(files | {".env": "A=canary\n", "NOTES.md": f"Use {TOKEN}\n"})

    result = user.review(project)

    assert result["verdict"] == "request-changes"
    assert [omission["path"] for omission in result["receipt"]["omitted"]] == [".env"]
    stored = [path.read_text("latin-1") for path in user.state.rglob("*") if path.is_file()]
    for sent in map(user.models.sent, ("first", "second")):
        assert all(f"last_of_{n} " in sent for n in range(30))
        assert "Use [REDACTED]" in sent
        assert not any(TOKEN in text or "canary" in text for text in (sent, *stored))


@pytest.mark.usefixtures("in_process")
def test_ordinary_secrets_stay_home_and_the_seat_is_told_what_a_mask_means(user, project):
    user.council(first=answer())
    shapes = {f"s{n}.txt": s.replace("§", value) for n, (s, value) in enumerate(SHAPES.values())}
    withheld = [".env copy", "secrets.yml", "terraform.tfstate.1700000000.backup"]
    project.commit(shapes | dict.fromkeys(withheld, "canary") | {"ok.txt": "\n".join(READABLE[:2])})

    result = user.review(project)

    sent = user.models.sent()
    assert [value for _, value in SHAPES.values() if value in sent] == []
    assert "canary" not in sent
    assert MIXED not in str(result)
    assert [omission["path"] for omission in result["receipt"]["omitted"]] == withheld
    assert all(text in sent for text in ("os.environ[", "password: ${DB_PASSWORD}"))
    assert "[REDACTED] stands for a literal value" in sent


@pytest.mark.usefixtures("in_process")
def test_the_prompt_lists_what_was_left_out_and_why(user, project):
    user.council(first=answer())
    project.commit({"a.js.map": "{}\n", "logo.png": b"\x89PNG\0\0\1", ".env": "A=1\n"})

    user.review(project)

    listed = user.models.sent().partition("## Files that were left out")[2].splitlines()
    for path, reason in {"a.js.map": "generated", "logo.png": "binary", ".env": "secret"}.items():
        assert any(path in line and reason in line for line in listed)


@pytest.mark.usefixtures("in_process")
def test_a_change_that_hides_itself_is_never_approved(user, project):
    user.council(first=answer(), second=answer())
    project.commit({".quorumignore": "app.py\n"})
    result = user.review(project)
    assert (result["verdict"], result["receipt"]["files"]) == ("incomplete", [".quorumignore"])


def test_a_dry_run_names_the_base_and_changes_nothing(user, project):
    before = project.fingerprint()
    receipt = user.review(project, "--dry-run")["receipt"]
    assert (receipt["base"], receipt["files"]) == (project.git("rev-parse", "main"), ["app.py"])
    assert project.fingerprint() == before


@pytest.mark.usefixtures("in_process")
def test_a_branch_by_name_reaches_the_seats_with_its_earlier_commits(user, project):
    user.council(first=answer(), second=answer())
    project.commit({"README.md": "# Later\n"})
    project.git("switch", "--quiet", "main")

    result = user.review(project, "topic")

    assert (result["verdict"], result["receipt"]["files"]) == ("approve", ["README.md", "app.py"])
    assert "+    return sum(values) / len(values)" in user.models.sent("first")
