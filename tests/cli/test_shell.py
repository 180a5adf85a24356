import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from rig.user import User, answer, finding

MASKING = "quorum.core.masking"
COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:3[0-8]|4[0-8]|9[0-7])[;m]")


def at_a_terminal(user, *args, cwd):
    ours, theirs = pty.openpty()
    with user.fork(*args, cwd=cwd, stdout=theirs, stderr=theirs):
        os.close(theirs)
        screen = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    return screen.decode()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_live_lines_and_colour_unless_told_otherwise(user, project, no_color):
    user.env |= {"TERM": "xterm-256color", "NO_COLOR": no_color}
    user.api_seat("first", [{"read": "app.py"}, {"answer": answer(finding()), "delay": 1}])

    screen = at_a_terminal(user, "q-review", cwd=project.path)

    assert screen.index("reading app.py") < screen.index("request-changes")
    assert bool(COLOUR.search(screen)) is not bool(no_color)


def test_a_pipe_gets_the_plain_report_and_progress_goes_to_stderr(user, project):
    user.council(first=answer(finding(fix="Guard the empty list.")), second=answer(finding()))

    done = user.quorum("q-review", "--cwd", project.path)

    assert "\x1b" not in done.stdout + done.stderr
    assert re.search(r"F1 +high +mean divides by zero.* ● +●", done.stdout)
    assert "2 │" in done.stdout
    assert "Fix: Guard the empty list." in done.stdout
    assert "first: answered" in done.stderr


@pytest.mark.usefixtures("in_process")
def test_the_output_files_ending_picks_the_format(user, project):
    user.council(first=answer())
    report = user.home / "report.json"

    done = user.quorum("q-review", "--output", report, cwd=project.path)

    assert (done.stdout, json.loads(report.read_text())["verdict"]) == ("", "approve")
    assert "approve: 1 of 1 seat answered" in done.stderr


@pytest.mark.usefixtures("in_process")
def test_a_narrowed_review_says_so_on_its_verdict_line(user, project, models):
    project.commit({"package/a.py": "a = 1\n"})
    user.council(first=answer())

    done = user.quorum("q-review", "--path", "package", cwd=project.path)

    assert "only package (1 changed file outside)" in done.stdout.splitlines()[0]
    assert "len(values)" not in models.sent()


@pytest.mark.usefixtures("in_process")
def test_a_dry_run_shows_what_would_be_sent_and_sends_nothing(user, project, models):
    assert "OPENROUTER_API_KEY" in user.quorum("q-review", "--dry-run", cwd=project.path).stdout
    user.council(first=answer())

    planned = user.review(project, "--dry-run")

    assert planned["receipt"]["files"] == ["app.py"]
    assert [seat["name"] for seat in planned["seats"]] == ["first"]
    assert planned["prompts"][0]["bytes"] > 1000
    assert not models.requests
    assert user.json("runs") == []


def test_with_no_seat_it_says_how_to_get_one(user, project):
    done = user.quorum("q-review", cwd=project.path)

    assert done.returncode == 2
    assert "OPENROUTER_API_KEY" in done.stderr
    assert "codex" in done.stderr


@pytest.mark.usefixtures("in_process")
def test_bad_usage_exits_2_before_anything_is_paid_for(user, project, models):
    user.council(first=answer())
    for arguments, expected in [
        (["--format", "markdwon"], "Use `markdown`"),
        (["--output", "absent/report.md"], "cannot be written"),
        (["--model", "first"], "SEAT=ID"),
        (["--role", "skeptic:absent"], "not asked"),
        (["--rounds", "0"], "rounds"),
        (["--timeout", "nan"], "timeout"),
        (["--max-cost", "nan"], "max_cost"),
        (["--scope", "../scope.md"], "relative path"),
        (["--cwd", "absent"], "absent"),
    ]:
        done = user.quorum("q-review", *arguments, cwd=project.path)
        assert (done.returncode, done.stdout) == (2, ""), arguments
        assert expected in done.stderr
    user.env["CODE_QUORUM_SEAT"] = "1"
    assert "A seat cannot start a council" in user.quorum("q-review", cwd=project.path).stderr
    assert not models.requests


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Returns the user who ran the demo, and what it printed."""
    user = User(tmp_path_factory.mktemp("demo").resolve(), models=None)
    return user, user.quorum("demo", "--json")


def test_the_demo_needs_no_account_and_leaves_nothing(demo):
    user, done = demo

    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"]) == (0, "request-changes")
    assert [(row["blocks"], row["counts"]) for row in result["rows"]] == [
        (True, True),
        (True, True),
        (False, True),
        (False, False),
    ]
    assert all("scripted" in said["summary"] for said in result["answers"])
    assert done.stderr.count("It is fixed") == 2
    assert "\napprove: 3 of 3 seats answered · 0 findings, 2 fixed\n" in done.stderr
    assert not list(user.home.iterdir())


@pytest.mark.needs("sandbox")
def test_the_demo_really_runs_its_proof(demo):
    _, done = demo

    proof = json.loads(done.stdout)["rows"][0]["proof"]
    assert (proof["status"], proof["head"]["output"]) == ("regression", "10% off 50 is -450")
    assert done.stderr.count("cures: With the patch, the proof no longer sees the defect") == 2


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("quorum.cli.app", {"pydantic", "sqlalchemy", "httpx", "jinja2", "anyio", "mcp", MASKING}),
        ("quorum.server.app", {"sqlalchemy", "httpx", "jinja2", "typer"}),
    ],
)
def test_starting_up_loads_nothing_heavy(module, heavy):
    listing = f"import sys, {module}; print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True).stdout

    assert module in loaded
    assert not heavy & set(loaded.split())


def test_a_reader_that_leaves_early_does_not_change_the_exit_code(user, project):
    user.council(first=answer())
    with user.spawn("q-review", cwd=project.path) as process:
        process.stdout.close()
        assert process.wait(60) == 0


def test_a_locale_that_is_not_utf8_changes_nothing(user, project):
    project.write({"café.py": "x = 1\n"})
    user.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    assert user.review(project, "--dry-run")["receipt"]["files"] == ["app.py", "café.py"]
