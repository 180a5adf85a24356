"""`--deep` adds a second blind pass, which is counted, capped and reused like the first."""

import pytest

from quorum.material.diff.groups import related_groups
from quorum.material.model import FileDiff
from rig.user import answer, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

LARGE = {
    f"{folder}/m{n}.py": "".join(f"{folder}_{n}_{k} = {k}\n" for k in range(200))
    for folder in ("billing", "search")
    for n in range(2)
}


def is_deep(request):
    return "What was lost" in request.text


def passes(models):
    """Name each request since the last look, and forget them."""
    made = ["vote" if is_ballot(r) else "deep" if is_deep(r) else "usual" for r in models.requests]
    models.requests.clear()
    return {kind: made.count(kind) for kind in made}


def two_minds(usual, deep, **more):
    def script(request):
        return (deep if is_deep(request) else voter(usual, "confirm")(request)) | more

    return script


def test_both_passes_join_one_matrix_and_a_seat_counts_once(user, project, models):
    project.commit(LARGE)
    lost = finding("The tax rate is lost", path="billing/m0.py", line=1, quote="billing_0_0 = 0")
    user.api_seat("first", two_minds(answer(finding()), {"answer": answer(finding(), lost)}))
    user.api_seat("second", two_minds(answer(), {"answer": answer()}))

    result = user.review(project, "--deep")

    assert result["receipt"]["deep_groups"] == [
        ["app.py", "billing/m0.py", "billing/m1.py"],
        ["search/m0.py", "search/m1.py"],
    ]
    deep = [request.text for request in models.requests if is_deep(request)]
    assert all(("billing_1_9 " in text) != ("search_1_9 " in text) for text in deep)
    assert passes(models) == {"usual": 2, "deep": 4, "vote": 1}
    assert [(len(r["raised_by"]), len(r["confirmed_by"])) for r in result["rows"]] == [(1, 1)] * 2
    assert "--deep" not in " ".join(result["notes"])
    shown = user.quorum("show", result["run_id"], "--format", "markdown").stdout
    assert "Deep pass: the whole change, in 2 groups" in shown

    # The usual review of the same content makes no call, and still has the deep pass's row.
    again = user.review(project)
    assert (passes(models), [row["blocks"] for row in again["rows"]]) == ({}, [True, True])


def test_only_what_no_pass_has_covered_is_paid_for(user, project, models):
    project.commit(LARGE)
    user.council(first=answer(), second=answer())

    def review(*flags):
        result = user.review(project, *flags)
        assert result["verdict"] == "approve"
        return result

    assert "`--deep`" in " ".join(review()["notes"])
    project.commit({"billing/m0.py": LARGE["billing/m0.py"] + "FIRST_EDIT = 1\n"})
    review()
    assert passes(models) == {"usual": 4}
    first = review("--deep")
    assert all(text in models.sent() for text in ("FIRST_EDIT", "search_1_9 "))
    assert passes(models) == {"deep": 4}
    assert [seat["state"] for seat in first["seats"]] == ["answered"] * 2
    project.commit({"billing/m0.py": LARGE["billing/m0.py"] + "SECOND_EDIT = 1\n"})
    receipt = review("--deep")["receipt"]
    assert "search_1_9 " not in models.sent()
    assert passes(models) == {"usual": 2, "deep": 2}
    assert (receipt["deep_groups"], receipt["deep_since"]) == ([["billing/m0.py"]], first["run_id"])

    project.git("init", "--quiet", "--bare", user.home / "remote.git")
    project.git("remote", "add", "origin", user.home / "remote.git")
    project.git("push", "--quiet", "origin", "main")
    user.configure(defaults={"deep": True})
    listing = f"topic {project.git('rev-parse', 'topic')} refs/heads/topic {'0' * 40}\n"
    hook = user.quorum("hook", "run", "pre-push", "origin", cwd=project.path, stdin=listing)
    assert (hook.returncode, passes(models)) == (0, {})


def test_a_failed_deep_pass_is_no_approval(user, project, models):
    user.council(first=answer())
    user.api_seat("second", two_minds(answer(), {"status": 401}))

    failed = user.review(project, "--deep")

    assert (failed["verdict"], failed["reasons"]) == (
        "incomplete",
        ["The deep pass lacks its quorum of 2."],
    )
    assert [seat["state"] for seat in failed["seats"] if seat["error"]] == ["partial"]
    assert user.review(project, "--deep")["verdict"] == "incomplete"
    assert user.review(project)["verdict"] == "approve"
    user.council(second=answer())
    models.requests.clear()
    assert user.json("resume", failed["run_id"])["verdict"] == "approve"
    assert passes(models) == {"deep": 1}


def test_the_cap_holds_for_both_passes_and_the_dry_run_prices_the_rest(user, project, models):
    project.commit(LARGE)
    user.env["GATEWAY_KEY"] = "dummy"
    script = two_minds(answer(), {"answer": answer()}, cost=0.3)
    user.api_seat("first", script, api_key_env="GATEWAY_KEY")

    def least(*flags):
        return user.review(project, "--dry-run", *flags)["seats"][0]["least_cost_usd"]

    assert least() is None
    capped = user.review(project, "--deep", "--max-cost", "0.5")
    assert (capped["verdict"], passes(models)) == ("incomplete", {"usual": 1, "deep": 1})
    assert 0 < least("--deep") < min(0.3, least("--deep", "--fresh"))
    assert (least(), least("--model", "first=other")) == (0, None)
    shown = user.quorum("q-review", "--deep", "--show-prompt", cwd=project.path).stdout
    assert all(text in shown for text in ("at least $0.", "What was lost", "+search_1_9 = 9"))
    assert user.json("resume", capped["run_id"])["verdict"] == "approve"
    assert passes(models) == {"deep": 1}


def test_examiners_get_the_teams_rules(user, project, models):
    project.git("switch", "--quiet", "main")
    project.commit({"REVIEW.md": "BASE-RULE: every name is in English.\n"})
    project.git("rebase", "--quiet", "main", "topic")
    user.council(first=answer(finding()), second=answer())

    user.review(project)

    assert [is_ballot(r) for r in models.requests if "BASE-RULE" in r.text] == [False, False, True]
    assert "even things that you were told to leave out" in models.requests[0].text


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ({"a/x.py": 300, "b/y.py": 300}, ["a/x.py b/y.py"]),
        ({"a/x.py": 400, "b/y.py": 150, "b/z.py": 150}, ["a/x.py", "b/y.py b/z.py"]),
        (
            {"src/x.ts": 400, "src/y.py": 400, "tests/test_y.py": 300, "tests/x.spec.ts": 100},
            ["src/x.ts tests/x.spec.ts", "src/y.py tests/test_y.py"],
        ),
    ],
)
def test_related_files_stay_together(lines, expected):
    header = "--- /dev/null\n+++ b/{0}\n@@ -0,0 +1,{1} @@\n"
    files = [FileDiff(path=p, text=header.format(p, n) + "+x\n" * n) for p, n in lines.items()]

    groups = related_groups([files])

    assert [" ".join(file.path for file in group) for group in groups] == expected
