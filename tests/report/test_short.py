"""The terminal's report fits on a screen, and `--full` has the rest."""

import pytest

from quorum.report import short
from rig.reports import DIVISION, poisoned, row_for, varied_result
from rig.user import answer, finding, voter

LONG = "The caller passes a list that may be empty, and nothing on the way checks for that. " * 6
PATH = "src/billing/statistics/averages.py"
WIDE = f"value_0 = compute({', '.join(f'argument_{n}' for n in range(12))})"
CODE = [WIDE, *(f"value_{n} = compute({n})" for n in range(1, 80))]
TOPICS = ["overflow", "rounding", "locking", "caching", "encoding", "ordering", "paging", "logging"]


@pytest.mark.usefixtures("in_process")
def test_eight_findings_fit_in_45_lines_and_dismissed_blockers_say_so(user, project):
    project.commit({PATH: "\n".join(CODE) + "\n"})
    found = [
        finding(
            f"{topic} " * 12,
            severity="high" if n < 2 else "medium",
            path=PATH,
            line=n * 10 + 1,
            quote="\n".join(CODE[n * 10 : n * 10 + 4]),
            detail=f"{topic} {LONG}",
            fix=LONG,
        )
        for n, topic in enumerate(TOPICS)
    ]
    user.api_seat("claude", voter(answer(*found), "confirm", LONG))
    user.api_seat("codex", voter(answer(found[0]), "confirm", LONG))
    user.api_seat("gemini", voter(answer(), "refute", f"No caller does. {LONG}"))

    report = user.quorum("q-review", cwd=project.path).stdout

    verdict, *lines = report.splitlines()
    assert "8 findings, 2 blocking" in verdict
    assert (len(lines) < 45, max(map(len, lines)) <= 80) == (True, True), report
    assert [line[:2] for line in lines if line[:1] == "F"][:8] == [f"F{n}" for n in range(1, 9)]
    for words in ("gemini refutes: No caller", "Next: quorum fix ", "--dismiss", "--full"):
        assert words in report
    full = user.quorum("show", "last", "--full").stdout
    assert f"1 │ {WIDE}\n" in full
    assert full.count("the server on this machine") == 1
    user.quorum("resolve", "last", "F1", "F2", "--dismiss", "--reason", "It is intended.")
    after = user.quorum("show", "last").stdout
    assert after.startswith(
        "request-changes: 3 of 3 seats answered · 8 findings, 2 dismissed since"
    )
    assert "Dismissed since: F1, F2." in after
    assert "quorum fix" not in after


def test_a_plain_approval_takes_a_few_lines(user, project):
    user.council(first=answer(), second=answer())

    lines = user.quorum("q-review", cwd=project.path).stdout.splitlines()

    assert lines[0] == "approve: 2 of 2 seats answered · 0 findings"
    assert len(lines) <= 5


def test_a_failed_seat_is_named_and_other_peoples_text_stays_text():
    result = varied_result()
    assert "\nthird: " in short.render(result)
    row_for(result, DIVISION).disputed = True

    assert not {"\x1b", "\u202e"} & set(short.render(poisoned(result)))
