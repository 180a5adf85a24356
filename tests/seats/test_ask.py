import json

import pytest

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Answer, Ballot
from quorum.core.replies.parser import parse_reply
from rig.seats import ApiSeat, become
from rig.user import answer, finding

GOOD = {"answer": answer(finding())}
HALF = {"text": '{"summary": "HALF-WORDS", "findings": [{"title": "mean div'}
UNUSABLE_READ = {"tool": "read", "input": {"filePath": "app.py", "offset": "top"}}


@pytest.fixture
def seat(user, monkeypatch):
    become(user, monkeypatch)
    return ApiSeat(user)


def in_turn(*steps):
    """One step for each request, whatever conversation it belongs to."""
    remaining = iter(steps)
    return lambda request: next(remaining)


def test_the_prompt_names_the_snapshot_on_a_line_of_its_own(seat):
    assert seat.ask([GOOD]).findings[0].line == 2
    lines = seat.bodies[0]["messages"][0]["content"].splitlines()
    assert f"Project files: {seat.snapshot}" in lines
    assert "Review the change." in lines


def test_a_ballot_is_asked_for_in_the_same_way(seat):
    ballot = seat.ask([{"answer": {"votes": [{"row": "F1", "vote": "Refute"}]}}], shape=Ballot)
    assert [(vote.row, vote.vote) for vote in ballot.votes] == [("F1", "refute")]


def test_a_malformed_attempt_is_sent_back_once_with_the_material(seat):
    assert seat.ask(in_turn(HALF, GOOD)).findings
    again = seat.bodies[1]["messages"][0]["content"]
    assert all(part in again for part in ("Review the change.", "HALF-WORDS", "cut off"))
    assert seat.progress.usage.output_tokens == 40


def test_a_second_malformed_attempt_fails_without_the_models_words(seat):
    error = seat.fails([HALF])
    assert (error.code, len(seat.bodies)) == ("malformed", 2)
    assert "HALF-WORDS" not in str(error)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "empty"),
        ("I'm sorry, I can't help with that.", "refused"),
        (json.dumps(answer(summary="I am unable to access the files.")), "refused"),
        (json.dumps(answer(summary=" ")), "empty"),
    ],
)
def test_nothing_or_an_apology_is_no_answer_and_is_not_asked_again(seat, text, code):
    assert (seat.fails([{"text": text}]).code, len(seat.bodies)) == (code, 1)


@pytest.mark.parametrize(
    "tags",
    [
        "<thinking> </thinking>",
        "<thought> </thought>",
        "<seed:think> </seed:think>",
        "[THINK] [/THINK]",
        "◁think▷ ◁/think▷",
        "<|begin_of_thought|> <|end_of_thought|>",
        "<|channel|>analysis<|message|> <|end|><|start|>assistant<|channel|>final<|message|>",
        "So \n</reasoning>\n",
    ],
)
def test_a_draft_in_the_thinking_is_no_answer(tags):
    thinking = tags.replace(" ", f" Perhaps {json.dumps(answer())}, but no. ")
    assert parse_reply(thinking + json.dumps(GOOD["answer"]), Answer).findings
    with pytest.raises(SeatError, match=r"empty|no JSON"):
        parse_reply(thinking, Answer)


def test_a_stall_ends_at_the_deadline(seat):
    error = seat.fails([{"stall": True}], timeout=0.3)
    assert error.code == "timeout"
    assert "--timeout" in error.remedy


@pytest.mark.parametrize(
    ("steps", "must_read", "counted"),
    [
        ([], False, True),
        ([], True, False),
        ([{"read": "app.py"}], True, True),
        ([{"read": "ghost.py"}], False, True),
        ([{"read": "ghost.py"}], True, False),
        ([{"read": "/usr/lib/ghost.py"}], False, True),
        ([UNUSABLE_READ], False, False),
        ([{"read": "ghost.py"}, {"read": "app.py"}], True, True),
        ([{"tool": "list", "input": {}}], True, False),
        ([{"tool": "search", "input": {"pattern": "mean"}}], True, True),
        ([{"tool": "search", "input": {"pattern": "absent"}}], True, False),
        ([{"read": "app.py"}, HALF], True, True),
        ([UNUSABLE_READ, HALF], False, False),
    ],
)
def test_an_answer_counts_only_if_the_reading_behind_it_worked(seat, steps, must_read, counted):
    script = in_turn(*steps, GOOD)
    if counted:
        assert seat.ask(script, must_read=must_read).findings
        assert not seat.progress.lost_tools
    else:
        assert seat.fails(script, must_read=must_read).code == "unread"


def test_the_answer_has_relative_paths_and_no_secret(seat, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-key-of-no-known-format")
    seat.settings["api_key_env"] = "MY_KEY"
    token = "ghp_" + "a1" * 18
    said = finding(path=f"{seat.snapshot}/app.py", detail=f"a-key-of-no-known-format and {token}")

    got = seat.ask([{"answer": answer(said, summary=f"In {seat.snapshot} I saw a bug.")}])

    assert got.summary == "In . I saw a bug."
    assert (got.findings[0].path, got.findings[0].detail) == ("app.py", "[REDACTED] and [REDACTED]")


def test_a_fault_of_ours_fails_only_that_seat(seat):
    def broken(activity):
        raise KeyError("MODEL-WORDS")

    seat.progress.on_activity = broken
    error = seat.fails([{"read": "app.py"}])
    assert error.code == "internal"
    assert "MODEL-WORDS" not in str(error)
