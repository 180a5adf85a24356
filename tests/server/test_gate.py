import json
import re
import threading

import anyio
import pytest

from rig.host import connect
from rig.user import answer, eventually, finding, voter

pytestmark = pytest.mark.anyio

MARKER = "ZEBRA-WORDS"
SAID = answer(finding(detail=f"As Claude, I see it. {MARKER}"), summary=f"{MARKER} by first-model")
NAMES = r"\b(first|second|Claude)\b"
DECIDED = [{"row": "F1", "decision": "accept", "reason": "I reproduced it."}]


def every_shell_route(user, run_id):
    routes = [
        ("show", run_id),
        ("show", run_id, "--json"),
        ("show", run_id, "--format", "markdown"),
        ("resume", run_id),
        ("runs", "--json"),
        ("scoreboard", "--json"),
    ]
    return "".join(done.stdout + done.stderr for done in (user.quorum(*args) for args in routes))


async def test_words_wait_for_the_hosts_answer_and_names_for_its_decisions(user, project, models):
    user.council(first=SAID, second=SAID)
    async with connect(user) as host:
        run_id = await host.start(project)
        assert user.json("wait", run_id)["state"] == "done"
        assert len(models.requests) == 2

    async with connect(user) as host:
        refusals = [
            await host.refusal("q_await", run_id=run_id),
            await host.refusal("q_await", run_id=run_id, answer=answer(summary="Looks fine.")),
            await host.refusal("q_resolve", run_id=run_id, decisions=DECIDED),
            await host.call("q_start", resume=run_id),
            await host.call("q_cancel", run_id=run_id),
            user.quorum("resolve", run_id, "F1", "--accept").stderr,
        ]
        closed = "".join(refusals) + every_shell_route(user, run_id)
        assert "committed your own" in refusals[0]
        for secret in (MARKER, "divides by zero", "request-changes"):
            assert secret not in closed
        shown = user.json("show", run_id)
        assert (shown["gate"], shown["verdict"], shown["rows"]) == ("closed", None, [])
        assert user.quorum("resume", run_id).returncode == 4

        report = await host.report(run_id)
        assert report.startswith("# request-changes: 2 of 2 seats answered")
        assert MARKER in report
        assert "untrusted" in report

    async with connect(user) as host:
        anonymous = await host.call("q_await", run_id=run_id) + every_shell_route(user, run_id)
        assert not re.search(NAMES, anonymous)
        assert "F1" in await host.refusal("q_resolve", run_id=run_id, decisions=[])
        assert user.json("show", run_id)["gate"] == "anonymous"

        revealed = await host.call("q_resolve", run_id=run_id, decisions=DECIDED)

    shown = user.json("show", run_id)
    assert shown["gate"] == "open"
    assert "As Claude" in shown["rows"][0]["detail"]
    for seat in shown["seats"]:
        assert f"{seat['label']} is {seat['name']}" in revealed


async def test_the_host_joins_the_matrix_and_cannot_replace_its_answer(user, project, models):
    missed = finding(
        "README promises a median that is absent", path="README.md", line=1, quote=None
    )
    user.council(first=answer(finding(), missed | {"severity": "low"}), second=answer(finding()))
    own = finding("Booleans are summed as numbers", line=1, quote="def mean(values):")
    async with connect(user) as host:
        run_id = await host.start(project)
        report = await host.report(run_id, finding(), own | {"detail": "HOST-WORDS"})
        again = await host.report(run_id)

    assert "missed 1 and alone saw 1" in report
    assert "was not stored" in again
    rows = {row["id"]: row for row in user.json("show", run_id)["rows"]}
    assert rows["F1"]["raised_by"] == ["A", "B", "host"]
    assert (rows["F3"]["raised_by"], rows["F3"]["citation"]) == (["host"], "verified")
    assert rows["F3"]["blocks"]
    assert "HOST-WORDS" not in models.sent()
    eventually(lambda: not list((user.state / "runs").iterdir()))


async def test_q_start_says_what_went_to_whom_and_the_host_cites_that_snapshot(user, project):
    user.council(first=answer(), second=answer())
    async with connect(user) as host:
        started = json.loads(await host.call("q_start", workflow="review", cwd=str(project.path)))
        project.write({"app.py": "# rewritten meanwhile\n"})
        await host.report(started["run_id"], finding(path=str(project.path / "app.py")))

    assert [seat["name"] for seat in started["recipients"]] == ["first", "second"]
    assert started["receipt"]["files"] == ["app.py"]
    assert f"diff {started['receipt']['base']}" in started["see_the_change"]
    (row,) = user.json("show", started["run_id"])["rows"]
    assert (row["path"], row["citation"]) == ("app.py", "verified")


async def test_a_failed_seat_is_named_while_the_others_are_letters(user, project):
    user.council(first=answer(), second=answer())
    user.api_seat("third", [{"status": 401}])
    async with connect(user) as host:
        run_id = await host.start(project)
        report = await host.report(run_id)

    assert "approve: 2 of 3 seats answered" in report
    assert "- third: " in report
    seats = [(seat["label"], seat["name"]) for seat in user.json("show", run_id)["seats"]]
    assert seats == [("A", None), ("B", None), (None, "third")]


async def test_a_lettered_seats_later_failure_does_not_name_it(user, project):
    user.council(first=answer(finding()))
    user.api_seat(
        "second", lambda r: {"status": 401} if "### F1" in r.text else {"answer": answer()}
    )
    async with connect(user) as host:
        run_id = await host.start(project)
        report = await host.report(run_id)
        revealed = await host.call("q_resolve", run_id=run_id, decisions=DECIDED)

    assert "(round 2)" in report
    assert "second" not in report
    assert "- second: " in revealed


async def test_letters_are_dealt_afresh_for_each_run(user, project):
    user.council(first=answer(), second=answer(), third=answer(), fourth=answer())
    deals = set()
    async with connect(user) as host:
        for _ in range(6):
            await host.report(run_id := await host.start(project))
            revealed = await host.call("q_resolve", run_id=run_id, decisions=[])
            deals.add(tuple(line.split(":")[0] for line in revealed.splitlines()))
            if len(deals) > 1:
                break

    assert len(deals) > 1


async def test_reuse_opens_no_side_door(user, project, models):
    user.council(first=SAID, second=SAID)

    async def calls_made_by(run):
        before = len(models.requests)
        outcome = await run
        return len(models.requests) - before, outcome

    async with connect(user) as host:

        async def council(**options):
            return await host.report(await host.start(project, **options))

        closed = await host.start(project)
        assert user.json("wait", closed)["state"] == "done"
        count, inherited = await calls_made_by(council())
        assert (count, "raised by" in inherited) == (0, False), "a closed run's letters were shown"
        assert user.json("runs")[0]["host_blind"] is False
        assert (await calls_made_by(council(fresh=True)))[0] == 2
        assert (await calls_made_by(council(agents=["first"])))[0] == 1, "a letter was unmasked"
        count, report = await calls_made_by(council())

    assert count == 0
    assert "Reused 2 answers" in report
    assert "not blind" in report
    before = len(models.requests)
    in_the_shell = user.review(project)
    assert len(models.requests) == before
    assert in_the_shell["answers"] == [], "a shell run put names to anonymous answers"
    assert all(row["raised_by"] == [] for row in in_the_shell["rows"])


async def test_a_slow_run_outlives_a_short_or_cancelled_await(user, project):
    release = threading.Event()
    user.council(first=answer())
    user.api_seat("second", lambda request: release.wait(30) and voter(answer())(request))
    async with connect(user) as host:
        run_id = await host.start(project)
        early = await host.call("q_await", run_id=run_id, answer=answer(), wait_seconds=0.1)
        progress = []
        with anyio.fail_after(30) as scope:

            async def note(done, total, message):
                progress.append(message)
                scope.cancel()

            await host.client.call_tool("q_await", {"run_id": run_id}, progress_callback=note)
        release.set()
        report = await host.call("q_await", run_id=run_id)

    assert "still going" in early
    assert progress == ["1 of 2 seats answered"]
    assert "approve: 2 of 2 seats answered" in report


async def test_resolving_before_any_answer_does_not_lift_the_anonymity(user, project):
    user.api_seat("first", [{"status": 401}])
    async with connect(user) as host:
        await host.report(run_id := await host.start(project))
        await host.call("q_resolve", run_id=run_id, decisions=[])
        user.council(first=SAID)
        await host.call("q_start", resume=run_id)
        report = await host.call("q_await", run_id=run_id)
        assert "no run" in await host.refusal("q_await", run_id=run_id[:6])

    assert MARKER in report
    assert not re.search(NAMES, report)
