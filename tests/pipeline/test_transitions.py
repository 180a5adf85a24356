from datetime import datetime
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quorum.pipeline import transitions as t
from quorum.pipeline.backoff import pause_after
from quorum.pipeline.task import FINISHED, Note, Task, now

EDGES = {
    "open": {"working", "in-review", "parked"},
    "working": {"in-review", "parked"},
    "in-review": {"merging", "rework", "failed", "parked"},
    "rework": {"in-review", "parked"},
    "merging": {"done", "in-review", "rework", "failed", "parked"},
    "parked": {"open", "working", "in-review", "rework", "merging"},
    "failed": {"in-review", "rework"},
}
EVENTS = [
    t.Claimed("base", "branch", "agent"),
    *(t.HandedOff(commit, "") for commit in "ab"),
    *(t.Approved(commit) for commit in "ab"),
    *(t.Rejected("No.", "Fix it.", onto) for onto in (None, "newer")),
    *(t.Moved("Moved.", "base", commit, foreign=True) for commit in "ab"),
    *(t.Merged(commit, "merge") for commit in "ab"),
    t.TransientFailure("Crashed.", 1),
    t.Parked("Stuck."),
    t.Parked("Spent.", "max-cost"),
    t.Retried(),
    t.Retried("Do it this way."),
    t.Asked("Which?"),
    t.Objected("It is right."),
    t.Held(),
    *(t.Released(commit) for commit in "ab"),
    t.ChangesRequested((1,), (Note(by="@lead", text="Rename it."),)),
    t.Resumed(),
]
FORWARDS = (t.Claimed, t.HandedOff, t.Approved, t.Held, t.Released)
ENDINGS = [t.Cancelled(), t.Closed()]


def new_task(**fields):
    return Task(project="", title="", created_by="", created_at=now(), updated_at=now(), **fields)


def attempt(task, event):
    try:
        return t.advance(task, event)
    except t.Refused:
        return None


def test_the_walk_below_tries_every_kind_of_event():
    assert set(map(type, EVENTS + ENDINGS)) == set(get_args(t.TaskEvent))


@settings(max_examples=60)
@given(
    st.sampled_from([None, None, 7]),
    st.booleans(),
    st.sampled_from([0, 1, 7]),
    st.lists(st.integers(0, 999), min_size=40, max_size=60),
)
def test_whatever_happens_only_an_approved_head_merges_and_every_count_is_bounded(
    pull, needs_approval, max_rework, choices
):
    task = new_task(review_pr=pull, needs_approval=needs_approval, max_rework=max_rework)
    approved, released = None, None
    for choice in choices:
        outcomes = [(event, after) for event in EVENTS if (after := attempt(task, event))]
        assert bool(outcomes) is (task.status not in FINISHED)
        for ending in ENDINGS:
            ended = attempt(task, ending)
            assert ended is None if task.status in FINISHED else ended.merge_commit is None
        for event, after in outcomes:
            assert after == t.advance(task, event)
            assert after.status in EDGES[task.status] | {task.status}
            assert after.rework_round <= task.rework_round or isinstance(event, t.Rejected)
            assert after.rework_round <= max_rework
            assert after.setbacks <= t.MAX_RETRIES
            assert after.moves <= t.MAX_MOVES
            assert after.reason or after.status not in ("parked", "failed")
            assert not pull or after.status not in ("working", "rework")
            if after.status == "done":
                assert event.head == approved == task.head
                assert released == task.head or not needs_approval
            assert after.needs_approval is needs_approval
            assert after.released in (None, task.released) or isinstance(event, t.Released)
            assert after.conversation[: len(task.conversation)] == task.conversation
            assert bool(after.command) is (after.status in ("parked", "failed"))
        # The merge is tried above from every state; taking it would only cut the walk short.
        going = [outcome for outcome in outcomes if outcome[1].status != "done"]
        # Every other step is towards a merge, or few walks would get that far.
        forwards = [o for o in going if isinstance(o[0], FORWARDS)] if choice % 2 else []
        event, task = (options := forwards or going)[choice // 2 % len(options)]
        match event:
            case t.Approved(commit):
                approved = commit
            case t.Released(commit):
                released = commit
            case t.HandedOff() | t.Moved() | t.Rejected() | t.ChangesRequested():
                approved = released = None


def test_an_approval_that_overtakes_the_daemon_stands():
    task = new_task(status="merging", needs_approval=True, head="a", approved="a")

    task = t.advance(t.advance(task, t.Released("a")), t.Held())

    assert t.advance(task, t.Merged("a", "merge")).status == "done"


def test_every_transition_is_logged_under_its_released_kind():
    released = {
        t.Claimed: "claimed",
        t.HandedOff: "handed-off",
        t.Approved: "approved",
        t.Rejected: "rejected",
        t.Moved: "moved",
        t.Merged: "merged",
        t.TransientFailure: "setback",
        t.Parked: "parked",
        t.Retried: "retried",
        t.Cancelled: "cancelled",
        t.Closed: "closed",
    }
    assert {event: event.kind for event in get_args(t.TaskEvent)}.items() >= released.items()


@pytest.mark.parametrize("status", FINISHED)
def test_a_finished_task_refuses_every_event(status):
    assert not any(attempt(new_task(status=status), event) for event in EVENTS + ENDINGS)


@pytest.mark.parametrize(
    ("complaint", "seconds"),
    [
        ("It crashed", 0.5),
        ("Rate limit reached. Please try again in 1m30.5s.", 90.5),
        ("Retry after 2 hours and 5 minutes", 7500),
        ("You've hit your usage limit. Try again at 3:15 PM.", 4559),
        ("You've hit your limit · resets 4pm", 7259),
        ("Try again in 3 days", 6 * 3600),
    ],
)
def test_a_retry_is_prompt_unless_the_provider_names_a_time(complaint, seconds):
    assert pause_after(complaint, 0, datetime(2026, 1, 1, 14)) == seconds
