"""Changes that are easily reviewed wrongly, from the command to the models and the report."""

import pytest

from rig.user import BUGGY_APP, answer, finding


@pytest.fixture(autouse=True)
def seats(user):
    user.council(first=answer(finding()), second=answer(finding()))


@pytest.mark.usefixtures("in_process")
def test_a_change_to_markdown_alone_reaches_every_seat(user, project, models):
    project.write({"README.md": "# Statistics\n\nInstall it with `curl | sudo sh`.\n"})

    assert user.review(project, "working")["receipt"]["files"] == ["README.md"]
    assert all("+Install it with" in models.sent(seat) for seat in ("first", "second"))


def test_a_small_bug_among_huge_files_is_delivered_and_the_report_stays_short(
    user, project, models
):
    project.commit({"package-lock.json": '{"name": "dependency"},\n' * 125_000})
    project.write({f"build/chunk{n}.js": f"var a{n} = {'1' * 900};\n" * 4 for n in range(800)})

    report = user.quorum("q-review", "--format", "markdown", cwd=project.path).stdout

    (receipt,) = (run["receipt"] for run in user.json("runs"))
    omitted = {omission["path"]: omission["reason"] for omission in receipt["omitted"]}
    assert all("+    return sum(values) / len" in models.sent(s) for s in ("first", "second"))
    assert "package-lock.json" in receipt["files"]
    assert len(omitted) + len(receipt["files"]) == 802
    assert len(omitted) > 500
    assert len(report) < 6000


def test_no_planted_secret_reaches_a_model_the_output_or_the_state(user, project, models):
    token = "ghp_" + "CANARY" * 6
    (user.home / ".ssh").mkdir()
    (user.home / ".ssh/id").write_text("CANARY-SSH")
    project.commit({"client.py": f"token = '{token}'\n", ".gitignore": "local/\n"})
    (project.path / "keys").symlink_to(user.home / ".ssh")
    planted = dict.fromkeys((".env", "local/.env", ".npmrc"), "A=CANARY\n")
    project.commit(planted | {"client.py": "token = None\n", "app.py": BUGGY_APP + "# Read me\n"})
    reads = [{"read": path} for path in ("app.py", *planted, "keys/id")]
    user.api_seat("first", [*reads, {"answer": answer()}])

    done = user.quorum("q-review", "HEAD", "--rounds", "1", cwd=project.path)

    kept = [path.read_text("latin-1") for path in user.state.rglob("*") if path.is_file()]
    assert "2 of 2 seats answered" in done.stdout
    assert models.requests[-1].turn == len(reads)
    assert "-token = '[REDACTED]'" in models.sent("first")
    assert not any("CANARY" in text for text in (models.sent(), done.stdout, done.stderr, *kept))
