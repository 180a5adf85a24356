import json
import random
import subprocess
import sys
import tomllib
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

from quorum import Finding, group_findings
from quorum.council.grouping.cluster import join_findings
from quorum.council.grouping.same_issue import same_issue

PLACES = tomllib.loads(Path(__file__).with_name("grouping_cases.toml").read_text())["place"]
# For each place, its findings with the issue that each is about.
CASES = [
    [(said["issue"], Finding(**place | said)) for said in place["finding"]] for place in PLACES
]
INJECTION, _, _, NO_ROW, NO_USER = (finding for _, finding in CASES[0])


def at(title, line=2, path="app.py", **fields):
    return Finding(title=title, path=path, line=line, **fields)


def changed(finding, **fields):
    return finding.model_copy(update=fields)


def partition(keys, numbers):
    groups = {}
    for key, number in zip(keys, numbers, strict=True):
        groups.setdefault(number, set()).add(key)
    return {frozenset(group) for group in groups.values()}


TOGETHER = {
    "identical": (INJECTION, INJECTION),
    "identical, with no words": (Finding(title="?"), Finding(title="?")),
    "short rewording": (at("Division by zero"), at("Divides by zero on an empty list")),
    "no place": (Finding(title="Division by zero"), Finding(title="Divides by zero when empty")),
    "one has no place": (at("Division by zero"), Finding(title="Divides by zero when empty")),
    "path spelled twice": (at("Division by zero"), at("Divides by zero", path="./app.py")),
    "unlike details": (NO_ROW, NO_USER),
    "like titles, unrelated details": (
        changed(NO_ROW, title="Null dereference"),
        at(
            "Dereferences None for unknown accounts",
            42,
            NO_ROW.path,
            detail="Deleted members keep old links in their mail. Following one shows a blank page "
            "and alerts whoever is on duty.",
        ),
    ),
    "nearby line": (NO_ROW, changed(NO_USER, line=44, quote="return row")),
    "same quote, wrong line": (NO_ROW, changed(NO_USER, line=90)),
    "same quote, no line": (NO_ROW, changed(NO_USER, line=None)),
    "identifier styles": (at("maxRetryCount is ignored"), at("max_retry_count gets ignored")),
    "Russian": (at("Деление на ноль"), at("Деление на ноль при пустом списке")),
    "Chinese": (at("空列表导致除以零"), at("列表为空时除以零")),
}
APART = {
    "two bugs on one line": (INJECTION, NO_ROW),
    "two bugs, titles only": (
        at("SQL injection in get_user via user_id"),
        at("Missing None check in get_user for user_id"),
    ),
    "two missing checks": (at("Missing null check"), at("Missing permission check")),
    "two bugs in one activity": (
        at("Integer overflow when computing the total price"),
        at("Rounding error when computing the total price"),
    ),
    "different files": (INJECTION, changed(INJECTION, path="app/orders.py")),
    "far lines": (INJECTION, changed(INJECTION, line=300, quote="db.execute(query % name)")),
    "template with a number": (at("Leak in handler 1", 1), at("Leak in handler 2", 2)),
    "template with a name": (at("`width` is never read", 1), at("`depth` is never read", 2)),
    "template in the detail": (
        at("Hard-coded secret", 1, detail="MAIL_KEY is committed in plain text."),
        at("Hard-coded secret", 2, detail="BANK_KEY is committed in plain text."),
    ),
    "template with a quoted word": (
        at("Unused import os", 1, quote="import os"),
        at("Unused import sys", 2, quote="import sys"),
    ),
    "no words": (Finding(title="?"), Finding(title="")),
}


@pytest.mark.parametrize("case", TOGETHER)
def test_two_findings_about_one_issue_merge(case):
    assert group_findings(TOGETHER[case]) == [0, 0]


@pytest.mark.parametrize("case", APART)
def test_two_findings_about_two_issues_stay_apart(case):
    assert group_findings(APART[case]) == [0, 1]


def test_a_finding_without_a_place_does_not_bridge_two_files():
    vague = [Finding(title="Division by zero" + "!" * n) for n in range(12)]
    one, other, *_ = group_findings([at("Division by zero", path=p) for p in "ab"] + vague)
    assert one != other


@pytest.mark.parametrize(
    ("panel", "least_right", "most_wrong"), [("pair", 23, 2), ("place", 25, 0), ("all", 24, 0)]
)
def test_realistic_findings_on_one_line_are_sorted_by_bug(panel, least_right, most_wrong):
    panels = {
        "pair": [pair for case in CASES for pair in combinations(case, 2)],
        "place": CASES,
        "all": [[labelled for case in CASES for labelled in case]],
    }[panel]
    merged = Counter()
    for labelled in panels:
        issues, findings = zip(*labelled, strict=True)
        pairs = combinations(zip(issues, group_findings(findings), strict=True), 2)
        merged.update(a == b for (a, group), (b, other) in pairs if group == other)
    assert merged[True] >= least_right
    assert merged[False] <= most_wrong


@pytest.mark.parametrize("seed", range(30))
def test_every_finding_is_in_one_group_whatever_the_order(seed):
    rng = random.Random(seed)
    vocabulary = ["race", "leak", "null", "index", "cache", "lock", "user_id", "7", "the"]
    findings = [
        at(
            " ".join(rng.sample(vocabulary, 3)),
            rng.choice([None, 1, 2, 9, 50]),
            rng.choice([None, "a.py", "b.py"]),
        )
        for _ in range(seed * 2)
    ]
    numbers = group_findings(findings)
    order = rng.sample(range(len(findings)), len(findings))

    shuffled = group_findings([findings[i] for i in order])

    assert partition(order, shuffled) == partition(range(len(findings)), numbers)
    assert list(dict.fromkeys(numbers)) == list(range(len(set(numbers))))
    assert join_findings([], findings) == numbers
    for group in partition(findings, numbers):
        assert len({finding.path for finding in group} - {None}) <= 1


def test_four_full_answers_give_one_row_for_each_bug():
    wordings = ["Division by zero", "Divides by zero", "Zero division", "May divide by zero"]
    findings = [at(title, 20 * bug + 1) for title in wordings for bug in range(200)]
    assert group_findings(findings) == list(range(200)) * 4


def test_hundreds_of_wordings_of_one_bug_give_one_row():
    findings = [at("Division by zero on an empty list" + "!" * n) for n in range(300)]
    assert set(group_findings(findings)) == {0}


def test_newcomers_join_a_group_or_share_a_new_one():
    newcomers = [at("Division by zero"), NO_USER, at("Typo", 80), at("Divides by zero"), INJECTION]
    assert join_findings([[INJECTION], [], [NO_ROW]], newcomers) == [3, 2, 4, 3, 0]


def test_settled_groups_are_neither_merged_nor_split():
    groups = [
        [at("Division by zero")],
        [at("Divides by zero on an empty list")],
        [INJECTION, NO_ROW],
    ]
    newcomers = [at("Divides by zero on empty lists"), at("Division by zero!"), NO_ROW, INJECTION]
    assert join_findings(groups, newcomers) == [1, 0, 2, 2]


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("Division by zero", "division  by zero.", True),
        ("Division by zero", "Divides by zero on an empty list", True),
        ("Division by zero when the list is empty", "Empty input causes division by zero", True),
        ("SQL injection in get_user", "Possible SQL injection vulnerability in `get_user`", True),
        ("File handle is never closed", "The file handle is not closed", True),
        ("Missing None check for `user`", "`user` is not checked for None", True),
        ("`user_id` is not validated", "user_id is never validated", True),
        ("SQL injection in get_user via user_id", "No None check in get_user for user_id", False),
        ("Missing None check for the user", "Missing permission check for the user", False),
        ("Total price of the order overflows", "Total price of the order is rounded", False),
        ("The file handle is never closed", "The file handle is closed twice", False),
        ("`width` is never validated", "`depth` is never validated", False),
        ("Loop should use < here", "Loop should use >= here", False),
        ("get_user fails", "get_user is slow", False),
        ("The currency is not validated", "The amount is not validated", False),
        ("The transaction is never rolled back", "The transfer is never rolled back", False),
        ("Use Redis rather than Postgres", "Use Postgres rather than Redis", False),
        ("?", "!", False),
    ],
)
def test_only_a_light_rewording_is_the_same_issue(earlier, later, expected):
    assert same_issue(at(earlier), at(later)) is expected
    assert same_issue(at(later), at(earlier)) is expected


def test_details_decide_the_same_issue_too():
    reworded = changed(
        INJECTION,
        title="get_user_name is open to SQL injection",
        detail="user_id is interpolated into the query string, so an attacker can read any row.",
    )
    assert same_issue(INJECTION, reworded)
    assert not same_issue(
        changed(INJECTION, title="Unsafe query"), changed(NO_ROW, title="Unsafe query")
    )


def test_another_bug_on_the_line_is_never_the_same_issue():
    for case in CASES:
        for (issue, a), (other, b) in combinations(case, 2):
            assert issue == other or not same_issue(a, b), (a.title, b.title)


def test_real_reviewers_findings_are_grouped_well(outside_data):
    script = outside_data / "review-findings/score.py"
    score = json.loads(subprocess.check_output([sys.executable, script]))
    assert score["f1"] >= 0.85
    assert score["precision"] >= 0.87
