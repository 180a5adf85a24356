import json
import re
from urllib.parse import unquote

import jsonschema
import pytest

from quorum.council.rows.matrix import Decision, Dismissal
from quorum.report.formats.sarif import render
from rig import reports
from rig.host import connect
from rig.reports import DIVISION, PATH, poisoned, row_for, varied_result
from rig.user import BUGGY_APP, answer, finding


def checked(text):
    """Return the document's run, after checking the rules that GitHub adds to the schema."""
    document = json.loads(text)
    assert document["$schema"]
    assert document["version"] == "2.1.0"
    assert '""' not in text.replace('\\"', "")
    (run,) = document["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for rule in rules.values():
        for part in ("shortDescription", "fullDescription", "help"):
            assert 0 < len(rule[part]["text"]) <= 1024
    for result in run["results"]:
        assert result["ruleId"] in rules
        assert result["level"] in ("error", "warning", "note")
        assert result["message"]["text"].strip()
        assert re.fullmatch(r"(?!/)[\w%./~-]+", place(result)["artifactLocation"]["uri"], re.ASCII)
        region = place(result)["region"]
        assert min(region[n] for n in ("startLine", "startColumn", "endLine", "endColumn")) >= 1
    assert len(set(map(fingerprint, run["results"]))) == len(run["results"])
    return run


def place(result):
    return result["locations"][0]["physicalLocation"]


def fingerprint(result):
    return result["partialFingerprints"]["primaryLocationLineHash"]


def alert(run, said):
    return next((r for r in run["results"] if r["message"]["text"].startswith(said["title"])), None)


def reviewed(user, project, *args):
    return checked(user.quorum("q-review", "--format", "sarif", *args, cwd=project.path).stdout)


def test_every_kind_of_row_is_valid_against_the_official_schema(outside_data):
    schema = json.loads((outside_data / "api-samples/sarif-schema-2.1.0.json").read_text())
    empty = varied_result().model_copy(update={"rows": [], "verdict": "approve"})
    for result in (varied_result(), poisoned(varied_result()), empty):
        jsonschema.Draft4Validator(schema).validate(json.loads(render(result)))


def test_a_cited_row_is_an_alert_on_its_code_and_two_bugs_there_are_two_alerts():
    run = checked(render(varied_result()))

    division, rounding = alert(run, DIVISION), alert(run, reports.ROUNDING)
    assert (division["level"], rounding["level"]) == ("error", "warning")
    assert unquote(place(division)["artifactLocation"]["uri"]) == PATH
    assert place(division)["region"]["startLine"] == 6
    assert place(division) == place(rounding)
    assert fingerprint(division) != fingerprint(rounding)
    assert run["invocations"][0]["executionSuccessful"]


def test_rows_without_a_line_in_todays_code_say_so():
    run = checked(render(varied_result()))

    removed, placeless = alert(run, reports.REMOVED), alert(run, reports.PLACELESS)
    assert "removes this code, which was at line 2" in removed["message"]["text"]
    assert "no checked place" in placeless["message"]["text"]
    assert place(removed)["region"]["startLine"] == place(placeless)["region"]["startLine"] == 1


def test_false_and_out_of_scope_rows_are_notes_on_the_run_and_no_alerts():
    run = checked(render(varied_result()))

    assert alert(run, reports.INVENTED) is alert(run, reports.OUT_OF_SCOPE) is None
    notices = json.dumps(run["invocations"])
    assert "left out (false citation)" in notices
    assert "left out (out of scope)" in notices


def test_a_false_citation_that_blocks_is_an_alert_but_not_at_the_invented_place():
    result = varied_result()
    row = row_for(result, reports.INVENTED)
    row.counts, row.blocks, row.severity = True, True, "high"

    text = render(result)

    assert alert(checked(text), reports.INVENTED)["level"] == "error"
    assert "ghost.py" not in text


@pytest.mark.parametrize("how", ["before", "person", "host"])
def test_a_dismissal_closes_its_own_alert_unless_the_host_acquits_itself(how):
    result = varied_result()
    neighbour = fingerprint(alert(checked(render(result)), reports.ROUNDING))
    row = row_for(result, DIVISION)
    if how == "before":
        row.dismissed, row.counts = Dismissal(by="person", reason="r", run_id="1", row="F1"), False
    else:
        row.decision = Decision(row=row.id, decision="dismiss", reason="r", by=how)

    run = checked(render(result))

    assert (alert(run, DIVISION) is not None) == (how == "host")
    assert fingerprint(alert(run, reports.ROUNDING)) == neighbour


@pytest.mark.usefixtures("in_process")
def test_a_fingerprint_survives_a_move_and_new_words_but_not_an_edit(user, project):
    user.council(first=answer(finding(severity="medium")))
    (first,) = reviewed(user, project)["results"]
    project.commit({"app.py": "import math\n\n\n" + BUGGY_APP})
    user.council(first=answer(finding("An empty list makes mean divide by zero", severity="low")))
    (moved,) = reviewed(user, project)["results"]
    project.commit({"app.py": BUGGY_APP.replace("len(values)", "len(values) * 2")})
    (edited,) = reviewed(user, project)["results"]

    assert place(moved)["region"]["startLine"] == 5
    assert (moved["ruleId"], fingerprint(moved)) == (first["ruleId"], fingerprint(first))
    assert fingerprint(edited) != fingerprint(first)


@pytest.mark.usefixtures("in_process")
def test_an_incomplete_run_is_an_error_and_only_a_whole_one_is_clean(user, project):
    user.council(first=answer())
    assert reviewed(user, project)["results"] == []

    user.api_seat("second", [{"status": 401}])
    run = reviewed(user, project)

    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [("incomplete", "error")]
    assert not run["invocations"][0]["executionSuccessful"]


@pytest.mark.anyio
async def test_a_closed_gate_shows_nothing_and_does_not_look_clean(user, project):
    user.council(first=answer(finding()))
    async with connect(user) as host:
        run_id = await host.start(project)
        sarif, page = (user.quorum("show", run_id, "--format", f).stdout for f in ("sarif", "html"))
        await host.report(run_id)
    released = user.quorum("show", run_id, "--format", "html").stdout

    assert [result["ruleId"] for result in checked(sarif)["results"]] == ["incomplete"]
    assert finding()["title"] not in sarif + page
    assert finding()["title"] in released
    assert "first-model" not in released


def test_seats_words_make_no_link_placeholder_or_log_command():
    text = render(poisoned(varied_result()))

    for result in checked(text)["results"]:
        message = result["message"]["text"]
        assert "alert(1)" in message
        assert not set(re.sub(r"\\.|\{\{|\}\}", "", message)) & set("[]{}\x1b\u202e")
    assert not re.search(r"^\s*::|##\[", text, re.MULTILINE)
