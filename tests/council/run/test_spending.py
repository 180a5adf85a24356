import pytest

from rig.host import connect
from rig.user import answer, finding, voter

pytestmark = pytest.mark.usefixtures("in_process")


def priced(script, cost):
    return lambda request: script(request) | {"cost": cost}


@pytest.fixture
def metered(user):
    """Two seats with a key, at 30 cents a call. The second is asked to examine the first's row."""
    user.env["GATEWAY_KEY"] = "dummy"
    user.api_seat("first", priced(voter(answer(finding())), 0.3), api_key_env="GATEWAY_KEY")
    user.api_seat("second", priced(voter(answer(), "confirm"), 0.3), api_key_env="GATEWAY_KEY")


def test_a_second_identical_review_makes_no_model_call(user, project, models, metered):
    first = user.review(project)
    second = user.review(project)

    assert len(models.requests) == 3
    assert (first["usage"]["cost_usd"], second["usage"]["cost_usd"]) == (pytest.approx(0.9), 0)
    assert (second["verdict"], len(second["rows"][0]["confirmed_by"])) == ("request-changes", 1)
    # The vote comes with its row from the record, so only the blind answers are looked up.
    assert f"Reused 2 answers from run {first['run_id']}" in " ".join(second["notes"])


def test_anything_that_could_change_an_answer_asks_again(user, project, models):
    user.council(first=answer(), second=answer())

    def calls_for(*arguments):
        before = len(models.requests)
        user.review(project, *arguments)
        return len(models.requests) - before

    assert calls_for() == 2
    assert calls_for("--fresh") == 2
    assert calls_for("--model", "first=other") == 1
    assert calls_for("--role", "security:first") == 1
    project.git("switch", "--quiet", "main")
    project.commit({"README.md": "# A file outside the diff\n"})
    project.git("switch", "--quiet", "topic")
    project.git("rebase", "--quiet", "main")
    assert calls_for() == 2


def test_two_seats_on_one_model_do_not_share_an_answer(user, project, models):
    user.council(first=answer())
    user.review(project)
    user.add_seat("twin", **user.settings["seats"]["first"])

    user.review(project)

    assert len(models.requests) == 2


def test_the_cost_cap_stops_new_calls_and_leaves_a_resumable_run(user, project, models, metered):
    capped = user.review(project, "--max-cost", "0.5")

    assert (capped["state"], capped["resumable"], len(models.requests)) == ("interrupted", True, 2)
    assert "cost cap of $0.5" in " ".join(capped["reasons"])
    assert user.json("resume", capped["run_id"], "--max-cost", "0.5")["state"] == "interrupted"
    resumed = user.json("resume", capped["run_id"], "--max-cost", "1")
    assert (resumed["state"], len(models.requests)) == ("done", 3)


@pytest.mark.parametrize("entry", [{"api_key_env": "GATEWAY_KEY"}, {}])
def test_the_cap_is_checked_between_a_calls_turns(user, project, models, entry):
    user.env["GATEWAY_KEY"] = "dummy"
    steps = [*[{"read": "app.py"}] * 4, {"answer": answer()}]
    user.api_seat("first", [step | {"cost": 1.5} for step in steps], **entry)

    capped = user.review(project, "--max-cost", "2")

    assert (capped["verdict"], capped["seats"][0]["state"]) == ("incomplete", "capped")
    assert (capped["usage"]["cost_usd"], len(models.requests)) == (3, 2)
    assert user.json("resume", capped["run_id"], "--max-cost", "10")["verdict"] == "approve"


@pytest.mark.anyio
async def test_a_hosts_resume_keeps_the_cap_and_a_persons_lifts_it(user, project, models, metered):
    async with connect(user) as host:
        run_id = await host.start(project, max_cost=0.5)
        assert "Only the user can lift the cost cap" in await host.report(run_id)
        for raised in ({}, {"max_cost": 100}):
            await host.call("q_start", resume=run_id, **raised)
            assert "cost cap of" in await host.call("q_await", run_id=run_id)
    assert len(models.requests) == 2

    assert (user.json("resume", run_id)["state"], len(models.requests)) == ("done", 3)


def test_an_unknown_price_is_not_zero(user, project, metered):
    user.api_seat("second", voter(answer()), api_key_env="GATEWAY_KEY")

    result = user.review(project, "--max-cost", "5")

    costs = {seat["name"]: seat["usage"]["cost_usd"] for seat in result["seats"]}
    assert costs == {"first": 0.3, "second": None}
    assert result["usage"]["cost_usd"] is None
    assert result["usage"]["output_tokens"] == 60
    assert "second reports no price" in " ".join(result["notes"])


def test_the_scoreboard_counts_each_seats_findings_once(user, project, metered):
    invented = finding(
        "checkout logs the card number", path="ghost.py", quote="log(card)", severity="low"
    )
    user.api_seat("second", voter(answer(finding(), invented)))
    user.api_seat("third", [{"status": 401}])
    user.review(project)
    run_id = user.review(project)["run_id"]
    user.quorum("resolve", run_id, "F1", "--accept")
    user.quorum("resolve", run_id, "F2", "--dismiss", "--reason", "There is no such file.")

    scores = {score["seat"]: score for score in user.json("scoreboard")}

    def counts(seat, *names):
        return [scores[seat][name] for name in names]

    assert counts("first", "findings", "accepted", "alone", "runs", "cost_usd") == [1, 1, 0, 1, 0.3]
    assert counts("second", "dismissed", "alone", "falsely_cited", "cost_usd") == [1, 1, 1, None]
    assert counts("third", "failures", "runs", "median_seconds") == [2, 2, None]
    assert "1/2 (50%)" in user.quorum("scoreboard").stdout
    assert user.json("scoreboard", "--cwd", user.repo("other").path) == []
