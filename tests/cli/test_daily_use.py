import pytest

from quorum.cli.council.exit_code import exit_rule
from quorum.cli.output import print_table
from quorum.core.errors import UsageError
from rig.reports import varied_result
from rig.user import answer, finding

VAGUE = finding("The heading is vague", severity="low", path="README.md", line=1, quote="# Stat")


@pytest.mark.parametrize(
    ("verdict", "worst", "unread", "codes"),
    [
        # The codes are for no flag, medium, critical, never, and --allow-incomplete.
        ("request-changes", "critical", False, [1, 1, 1, 0, 1]),
        ("request-changes", "high", False, [1, 1, 0, 0, 1]),
        ("request-changes", "high", True, [1, 1, 4, 4, 1]),
        ("approve-with-fixes", "medium", False, [0, 1, 0, 0, 0]),
        ("approve-with-fixes", "low", False, [0, 0, 0, 0, 0]),
        ("incomplete", "low", True, [4, 4, 4, 4, 0]),
        ("incomplete", "high", True, [4, 4, 4, 4, 1]),
    ],
)
def test_the_flags_set_the_exit_code(verdict, worst, unread, codes):
    result = varied_result()
    row = {"severity": worst, "blocks": worst in ("critical", "high")}
    uncounted = [each for each in result.rows if not each.counts]
    result.rows = [result.rows[0].model_copy(update=row), *uncounted]
    result.verdict, result.reasons = verdict, ["No seat was shown 1 file."] * unread

    rules = [exit_rule(level, False) for level in (None, "Medium", "critical", "never")]

    assert [rule.code_for(result) for rule in [*rules, exit_rule(None, True)]] == codes


def test_a_wrong_severity_is_refused():
    with pytest.raises(UsageError, match="`high`"):
        exit_rule("hihg", False)


def test_quiet_prints_the_verdict_line_alone(user, project):
    user.council(first=answer(finding()))

    done = user.quorum("q-review", "--quiet", "--fail-on", "never", cwd=project.path)

    assert (done.returncode, done.stderr, done.stdout.count("\n")) == (0, "", 1)
    assert done.stdout.startswith("request-changes: ")


@pytest.mark.usefixtures("in_process")
def test_rows_of_the_last_run_are_shown_asked_about_and_resolved(user, project, models):
    user.council(
        first=answer(finding(detail="FIRST-DETAIL"), VAGUE),
        second=answer(finding(detail="SECOND-DETAIL")),
    )
    other = user.repo("other")
    run_id = user.review(project)["run_id"]

    def here(*arguments, **options):
        return user.quorum(*arguments, cwd=project.path, **options)

    row = here("show", "last", "--row", "f1").stdout
    assert ("FIRST-DETAIL" in row, "SECOND-DETAIL" in row, "vague" in row) == (True, True, False)
    assert "F1, F2" in here("show", "last", "--row", "F9").stderr
    assert "no run of" in user.quorum("show", "last", cwd=other.path).stderr
    assert here("resolve", "last", "F1", "F9", "--accept").returncode == 2
    assert not any(each["decision"] for each in user.json("show", "last")["rows"])
    assert "F1, F2 of run" in here("resolve", "last", "F1", "f2", "--accept").stdout
    assert all(each["decision"] for each in user.json("show", "last")["rows"])

    elsewhere = user.quorum("q-assess", "Real?", "--about", f"{run_id}:F2", cwd=other.path)
    assert "another project" in elsewhere.stderr
    models.requests.clear()
    assert here("q-assess", "-", "--about", "last:F2", stdin="Is it REAL?\n").returncode == 0
    assert all(words in models.sent() for words in ("Is it REAL?", "The heading is vague"))
    for command in ("runs", "scoreboard"):
        assert 40 < max(map(len, here(command).stdout.splitlines())) <= 80


@pytest.mark.usefixtures("in_process")
def test_input_that_cannot_be_a_subject_is_refused(user, project):
    for command, stdin, expected in [
        ("q-validate", " \n", "empty"),
        ("q-plan", "x" * 1_000_001, "1 MB"),
        ("q-review", "--- a/app.py\n+++ b/app.py\n", "not a diff"),
    ]:
        assert expected in user.quorum(command, "-", cwd=project.path, stdin=stdin).stderr


def test_a_wide_table_is_clipped_where_it_may_be_and_else_goes_on_below(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")

    print_table(["ID", "WORDS"], [["1", "語" * 40]], clip=["WORDS"])
    print_table(["ID", "A", "B"], [["1", "a" * 20, "b" * 20]])
    print_table(["ID", "SAYS"], [["1", "one two three four five six seven"]])

    assert capsys.readouterr().out.splitlines() == [
        *("ID  WORDS", f"1   {'語' * 12} …"),
        *("ID  A", f"1   {'a' * 20}", "", "ID  B", f"1   {'b' * 20}"),
        *("ID  SAYS", "1   one two three four five", "    six seven"),
    ]


def test_the_shell_completes_commands_flags_and_runs(user):
    def completed(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        user.env |= {"_QUORUM_COMPLETE": "complete_bash"} | words
        with user.fork() as shell:
            return shell.communicate(timeout=120)[0].split()

    assert completed("quorum q-rev") == ["q-review"]
    assert completed("quorum q-review --backg") == ["--background"]
    assert completed("quorum show l") == ["last"]
