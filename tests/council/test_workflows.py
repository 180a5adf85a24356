import pytest
import respx

from quorum.research.sources import arxiv
from rig import web
from rig.host import connect
from rig.user import answer, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

PLAN = "# Plan\n\n1. Call `median` from app.py.\n"
UNCITED = {"path": None, "line": None, "quote": None, "severity": None}
SUBJECTS = {
    "review": "working",
    "plan": "Add a median",
    "validate": "PLAN.md",
    "assess": "Should we use NumPy?",
    "brainstorm": "Faster statistics",
}


def point(title):
    return finding(title, **UNCITED)


@pytest.mark.anyio
async def test_every_workflow_runs_behind_the_gate(user, project):
    project.write({"PLAN.md": PLAN})
    user.council(first=answer(summary="SEAT-WORDS"), second=answer(summary="SEAT-WORDS"))
    async with connect(user) as host:
        for workflow, subject in SUBJECTS.items():
            run_id = await host.start(project, workflow, subject=subject, research=False)
            assert "SEAT-WORDS" not in await host.refusal("q_await", run_id=run_id)
            report = await host.report(run_id)
            outcome = "approve" if workflow in ("review", "validate") else workflow
            assert report.startswith(f"# {outcome}: 2 of 2 seats answered")
            assert "SEAT-WORDS" in report
            assert "is first" in await host.call("q_resolve", run_id=run_id, decisions=[])


def test_plans_are_shown_whole_with_where_they_agree_and_differ(user, project, models):
    steps = "\n".join(f"{number}. Step {number} of the plan." for number in range(1, 400))
    shared = point("Keep the median beside mean in app.py")
    risk = point("Sorting copies huge inputs") | {"severity": "critical"}
    user.council(first=answer(shared, risk, summary=steps), second=answer(shared))

    done = user.quorum("q-plan", "Add a median", "--format", "markdown", cwd=project.path)

    assert done.returncode == 0
    assert all(step in done.stdout for step in steps.splitlines())
    agree, differ = done.stdout.split("## Where they agree")[1].split("## Where they differ")
    assert shared["title"] in agree
    assert risk["title"] in differ
    assert len(models.requests) == 2
    assert "Add a median" in models.sent()
    (result,) = user.json("runs")
    assert result["verdict"] is None
    assert not any(row["blocks"] for row in result["rows"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_validation_may_cite_the_plan_even_if_git_ignores_it(user, project, models, encoding):
    project.write(
        {".gitignore": "PLAN.md\n", "PLAN.md": PLAN.replace("\n", "\r\n").encode(encoding)}
    )
    flaw = finding("There is no median", path="PLAN.md", line=3, quote="Call `median` from app.py")
    user.council(first=answer(flaw))
    user.api_seat("second", voter(answer(), "confirm"))

    done = user.quorum("q-validate", "PLAN.md", "--full", cwd=project.path)

    assert done.returncode == 1
    assert "PLAN.md:3 · quote verified · raised by first · confirmed by second" in done.stdout
    assert all("Call `median`" in request.text for request in models.requests)


def test_an_assessment_keeps_a_point_apart_from_its_opposite(user, project):
    user.council(
        first=answer(point("For: NumPy makes the mean of large lists faster"), summary="Yes."),
        second=answer(
            point("Against: NumPy makes the mean of large lists no faster"), summary="No."
        ),
    )

    result = user.json("q-assess", "Should we use NumPy?", cwd=project.path)

    assert sorted(said["summary"] for said in result["answers"]) == ["No.", "Yes."]
    assert len(result["rows"]) == 2
    assert result["verdict"] is None


def test_a_second_pass_comments_on_ideas_and_votes_none_down(user, project, models):
    user.api_seat("first", voter(answer(point("Stream the input")), "refute", "Too clever."))
    user.api_seat("second", voter(answer(point("Cache each sum")), "refute", "Too costly."))

    result = user.json("q-brainstorm", "Speed", "--no-research", "--extended", cwd=project.path)

    assert sum(map(is_ballot, models.requests)) == 2
    assert all(row["counts"] and not row["refuted"] for row in result["rows"])
    assert {row["votes"][0]["reason"] for row in result["rows"]} == {"Too clever.", "Too costly."}


def test_too_few_answers_make_any_workflow_incomplete(user, project):
    user.council(first=answer())
    user.api_seat("second", [{"status": 401}])

    done = user.quorum("q-assess", "Why?", cwd=project.path)

    assert done.returncode == 4
    assert done.stdout.startswith("incomplete: 1 of 2 seats answered")


@pytest.mark.parametrize(
    ("flags", "local_only", "grounded"),
    [([], False, True), (["--no-research"], False, False), ([], True, False)],
)
def test_a_brainstorm_is_grounded_in_research_unless_told_not_to_be(
    user, project, models, monkeypatch, flags, local_only, grounded
):
    monkeypatch.setattr(arxiv, "PACE", arxiv.Pace())
    user.council(first=answer(point("Stream the input")), second=answer())
    user.configure(local_only=local_only)

    with respx.mock(assert_all_called=False) as router:
        router.route(host="127.0.0.1").pass_through()
        web.route(router)
        result = user.json("q-brainstorm", "cache eviction", *flags, cwd=project.path)
        searched = any(router[source].called for source in web.URLS)

    assert (web.TITLES["arxiv"] in models.sent("first")) is grounded
    assert searched is grounded
    assert [row["title"] for row in result["rows"]] == ["Stream the input"]


@pytest.mark.anyio
async def test_research_is_outside_the_gate(user):
    web.script(user)
    async with connect(user) as host:
        digest = await host.call("q_research", topic="cache eviction", sources=["arxiv"])
        refusal = await host.refusal("q_research", topic="cache eviction", sources=["arxv"])

    assert web.TITLES["arxiv"] in digest
    assert "arxiv" in refusal
