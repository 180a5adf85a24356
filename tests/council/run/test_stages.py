import re
import sqlite3
from contextlib import closing

import pytest

from quorum.core.replies.answers import ReplyKind, closed_object
from quorum.council.run.stages import STAGES
from quorum.council.stage import Question, Stage
from rig.releases import frozen, restore
from rig.user import BUGGY_APP, answer, eventually, finding, voter


class Remedy(ReplyKind):
    remedy: str

    wire_schema = closed_object(remedy={"type": "string"})


class SuggestRemedies(Stage):
    name = "remedies"
    reply = Remedy

    def due(self, run, diffs):
        seat = run.spec.seats[0]
        return [Question(seat, [row.id], f"CURE {row.lead.title}") for row in run.matrix.rows]

    def absorb(self, run, calls):
        said = {call.covers[0]: call.said(Remedy).remedy for call in calls}
        for row in run.matrix.rows:
            row.members = [m.model_copy(update={"fix": said.get(row.id)}) for m in row.members]


@pytest.mark.usefixtures("in_process")
def test_a_workflow_gains_a_stage_without_a_change_to_the_engine(
    user, project, models, monkeypatch
):
    remedy, found = {"remedy": "Guard it."}, answer(finding())
    user.api_seat("first", lambda request: {"answer": remedy if "CURE" in request.text else found})
    monkeypatch.setitem(STAGES, "review", [*STAGES["review"], SuggestRemedies])

    first, again = user.review(project), user.review(project)

    assert [result["rows"][0]["fix"] for result in (first, again)] == ["Guard it."] * 2
    assert ["CURE mean divides" in request.text for request in models.requests] == [False, True]


@pytest.mark.usefixtures("in_process")
def test_reading_a_dead_run_shows_its_rows_and_writes_nothing(user, project):
    user.council(first=answer(finding()), second=answer(finding()))
    user.api_seat("third", [{"stall": True}])

    def answered():
        return [s for run in user.json("runs") for s in run["seats"] if s["state"] == "answered"]

    def stored():
        with closing(sqlite3.connect(user.state / "quorum.db")) as db:
            return list(db.iterdump())

    with user.fork("q-review", cwd=project.path) as process:
        eventually(lambda: len(user.models.requests) == 3)
        eventually(lambda: len(answered()) == 2)
        process.kill()
    before = stored()
    shown = user.json("show", "last", cwd=project.path)

    assert (shown["state"], shown["rows"][0]["raised_by"]) == ("interrupted", ["A", "B"])
    assert user.json("runs") == [shown]
    assert stored() == before


@pytest.mark.parametrize(
    ("release", "run_id"), [("0.1.0", "f97baeae1c09"), ("0.2.0", "9c121de9cd71")]
)
@pytest.mark.usefixtures("in_process")
def test_an_unfinished_run_of_a_release_asks_only_for_what_it_lacks(
    release, run_id, user, project, models
):
    user.council(first=answer(), third=answer())
    user.api_seat("second", voter(answer(), "confirm"))
    address = models.url("first").removesuffix("/first")
    dump = re.sub(r"http://127.0.0.1:\d+", address, frozen(release, "store.sql", user))
    # The process was killed when only the first seat had answered.
    killed = f"""
        DELETE FROM calls WHERE run_id != '{run_id}' OR record NOT LIKE '{{"seat":"first"%';
        DELETE FROM decisions;
        UPDATE runs SET state = 'running', verdict = NULL, matrix = '{{}}' WHERE id = '{run_id}';
    """
    restore(user.state / "quorum.db", dump + killed)
    (snapshot := user.state / "runs" / run_id / "snapshot").mkdir(parents=True)
    (snapshot / "app.py").write_text(BUGGY_APP)

    resumed = user.json("resume", run_id)

    assert (resumed["state"], resumed["verdict"]) == ("done", "request-changes")
    assert resumed["rows"][0]["confirmed_by"]
    assert {request.script for request in models.requests} - {"third"} == {"second"}
