import re

import pytest

from rig.council import faults, row_voter
from rig.user import answer, finding, is_ballot, voter

pytestmark = pytest.mark.usefixtures("in_process")

README_GAP = finding(
    "The heading promises statistics that are absent",
    severity="low",
    path="README.md",
    line=1,
    quote="# Statistics",
)


def prompts(models, seat=None, *, ballots):
    asked = [r for r in models.requests if is_ballot(r) == ballots and seat in (None, r.script)]
    return ["\n".join(message["content"] for message in r.body["messages"]) for r in asked]


def test_a_unanimous_first_round_makes_no_second_call(user, project, models):
    user.council(first=answer(finding(detail="FIRST-WORDS")), second=answer(finding()))

    done = user.quorum("q-review", cwd=project.path)

    assert done.returncode == 1
    assert done.stdout.startswith("request-changes: 2 of 2 seats answered")
    assert len(models.requests) == 2
    assert "FIRST-WORDS" not in models.sent()
    for prompt in prompts(models, ballots=False):
        assert "+    return sum(values) / len(values)" in prompt
        assert "Branch: topic" in prompt
        assert "Simplify mean" in prompt


def test_examiners_get_only_others_grave_rows_without_names_or_counts(user, project, models):
    signed = finding(detail="As Gemini, running on alpha-model, I found it.\n— alpha")
    user.council(alpha=answer(signed, README_GAP), beta=answer(finding()), gamma=answer())

    result = user.review(project)

    assert not prompts(models, "alpha", ballots=True) + prompts(models, "beta", ballots=True)
    (examination,) = prompts(models, "gamma", ballots=True)
    assert re.findall(r"### (F\d+)", examination) == ["F1"]
    assert examination.count("Title:") == 1
    assert "I found it" in examination
    assert not re.search(r"alpha|beta|gemini|raised by|\b(2|two) (seats|votes)", examination, re.I)
    assert len(result["rows"][0]["raised_by"]) == 2


def test_a_lone_high_finding_blocks_until_it_is_refuted(user, project):
    votes = {
        "F1": ("confirm", "confirm"),
        "F2": ("unsure", "unsure"),
        "F3": ("confirm", "refute"),
        "F4": ("refute", "unsure"),
        "F5": ("refute", "refute"),
    }
    user.council(raiser=faults(5))
    for number, own in enumerate(zip(*votes.values(), strict=True)):
        user.api_seat(f"examiner{number}", row_voter(answer(), own))

    result = user.review(project)

    assert (result["verdict"], len(result["rows"])) == ("request-changes", 5)
    for row in result["rows"]:
        assert (row["blocks"], len(row["raised_by"])) == (row["id"] != "F5", 1)
        assert len(row["confirmed_by"]) == votes[row["id"]].count("confirm")
        assert len(row["refuted_by"]) == votes[row["id"]].count("refute")


def test_a_lone_high_finding_blocks_if_its_examiners_fail(user, project):
    user.council(raiser=answer(finding()))
    for name in ("second", "third"):
        user.api_seat(name, lambda r: {"status": 401} if is_ballot(r) else {"answer": answer()})

    result = user.review(project)

    (row,) = result["rows"]
    assert (result["verdict"], row["blocks"]) == ("request-changes", True)
    assert (len(row["raised_by"]), row["confirmed_by"], row["refuted_by"]) == (1, [], [])
    assert [seat["state"] for seat in result["seats"]] == ["answered"] * 3


def test_a_vote_on_a_row_that_was_not_shown_is_no_vote(user, project):
    def refute_all(request):
        votes = [{"row": row, "vote": "refute", "reason": "No."} for row in ("F1", "F2", "F9")]
        return {"answer": {"votes": votes} if is_ballot(request) else answer()}

    user.council(raiser=answer(finding(), README_GAP))
    user.api_seat("examiner", refute_all)

    refuters = {row["id"]: len(row["refuted_by"]) for row in user.review(project)["rows"]}

    assert refuters == {"F1": 1, "F2": 0}


def test_one_round_skips_the_examination_and_critique_changes_it(user, project, models):
    user.council(first=answer(finding()), second=answer())

    user.review(project, "--rounds", "1")
    assert not prompts(models, ballots=True)
    user.review(project)
    user.review(project, "--mode", "critique")

    revise, critique = prompts(models, ballots=True)
    assert "Weigh each claim" in revise
    assert "Try to break" in critique


def test_extended_rounds_rotate_stances_and_stop_when_the_dispute_ends(user, project, models):
    def persuaded(request):
        vote = "confirm" if "BACKER-REASON" in request.text else "refute"
        return voter(answer(README_GAP), vote, "DOUBTER-REASON")(request)

    user.council(raiser=answer(finding()))
    user.api_seat("backer", voter(answer(), "confirm", "BACKER-REASON"))
    user.api_seat("doubter", persuaded)

    result = user.review(project, "--extended")

    second, third = prompts(models, "backer", ballots=True)
    assert sorted(re.findall(r"### (F\d+)", second)) == ["F1", "F2"]
    assert re.findall(r"### (F\d+)", third) == ["F1"]
    assert "DOUBTER-REASON" in third
    assert "DOUBTER-REASON" not in second
    assert not re.search("raiser|backer|doubter", third)
    assert len({re.search("Your stance: .*", prompt)[0] for prompt in (second, third)}) == 2
    assert (len(result["rows"][0]["confirmed_by"]), result["rows"][0]["refuted_by"]) == (2, [])


def test_a_lasting_dispute_ends_at_round_four(user, project, models):
    user.council(raiser=answer(finding()))
    user.api_seat("doubter", voter(answer(), "refute"))

    (row,) = user.review(project, "--extended")["rows"]

    assert len(prompts(models, "doubter", ballots=True)) == 3
    assert (4, "refute") in [(vote["round"], vote["vote"]) for vote in row["votes"]]


def test_a_role_and_a_focus_reach_the_prompt(user, project, models):
    user.council(first=answer(), second=answer())

    roles = ["--role", "pioneer:*", "--role", "Security:FIRST"]
    result = user.review(project, *roles, "--focus", "FOCUS-TEXT")

    assert {seat["name"]: seat["stance"] for seat in result["seats"]} == {
        "first": "security",
        "second": "pioneer",
    }
    (prompt,) = prompts(models, "first", ballots=False)
    for expected in ("who controls each input", "a plain bug of any kind", "FOCUS-TEXT"):
        assert expected in prompt


@pytest.mark.parametrize(
    ("scope", "second_agrees", "verdict"),
    [
        ("on main", True, "approve"),
        ("on main", False, "request-changes"),
        ("on the branch", True, "request-changes"),
        (None, True, "request-changes"),
    ],
)
def test_a_row_is_out_of_scope_only_if_all_say_so_under_a_scope_that_stands(
    user, project, models, scope, second_agrees, verdict
):
    if scope:
        project.commit({"SCOPE.md": "Empty lists are an ACCEPTED-RISK."})
    if scope == "on main":
        project.git("branch", "--force", "main")
        project.commit({"app.py": (project.path / "app.py").read_text() + "# more\n"})
    user.council(
        first=answer(finding(out_of_scope=True)), second=answer(finding(out_of_scope=second_agrees))
    )

    result = user.review(project, *(["--scope", "SCOPE.md"] if scope else []))

    assert result["verdict"] == verdict
    assert result["rows"][0]["out_of_scope"] is (verdict == "approve")
    assert ("ACCEPTED-RISK" in models.sent()) is bool(scope)


def test_a_finding_about_a_vendors_library_reaches_its_examiner_whole(user, project, models):
    detail = "The OpenAI client has no timeout, and the reply is parsed as Gemini format."
    user.council(first=answer(finding(detail=detail)), second=answer())

    user.review(project)

    assert detail in prompts(models, ballots=True)[0]


def test_the_grace_period_also_ends_an_examination(user, project):
    user.council(raiser=answer(finding()), prompt=answer())
    user.api_seat("slow", lambda r: {"stall": True} if is_ballot(r) else {"answer": answer()})
    # Round 1 is stored first, so that no answer to it has to beat the grace period.
    user.review(project, "--rounds", "1")

    result = user.review(project, "--grace", "2")

    assert [seat["error"]["code"] for seat in result["seats"] if seat["error"]] == ["late"]
