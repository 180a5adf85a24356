"""The hook as hosts run it, and then in the real hosts."""

import os

import pytest

from quorum.plans.local import edit_hook
from rig.edit_hook import UNDECLARED, event, hook
from rig.hosts import Claude, Codex, clone
from rig.plans import SERVER_SIDE, TOKENS, Board
from rig.user import SCRIPTS
from rig.wire import serve


def objections(*args, **fields):
    edit = edit_hook.Edit.model_validate(event(*args, **fields))
    return " ".join(
        filter(None, (edit_hook.objection(edit, p) for p in edit_hook.guarded_projects(edit)))
    )


def test_with_plans_off_it_starts_no_python(user, project):
    # The launcher would fail on this.
    assert not hook(user, event(project), venv="/nowhere")
    user.settings_path.parent.mkdir(parents=True)
    user.settings_path.write_text("[plans]\nenabled = false # or true\n# enabled = true\n")
    assert not hook(user, event(project), venv="/nowhere")


def test_a_server_started_with_the_flag_guards_its_host_only_while_it_lives(user, project):
    with serve(user, SCRIPTS / "quorum-mcp", "--plans"):
        assert UNDECLARED in hook(user, event(project))

    assert (user.state / f"hosts/{os.getpid()}").exists()
    assert not hook(user, event(project))


def test_a_board_that_cannot_be_read_refuses_and_says_why(user, project):
    user.configure(plans={"enabled": True})
    user.state.mkdir(parents=True)
    (user.state / "quorum.db").write_bytes(b"not a database" * 500)

    assert "is damaged" in hook(user, event(project))


def test_it_follows_the_asking_agents_own_plan(board, project, other):
    theirs = board.declare("a", "tokens", session="theirs")
    assert (objections(project, session_id="theirs"), UNDECLARED in objections(project)) == (
        "",
        True,
    )

    ours = Board(other).declare("b", "cookies", session="ours")
    assert 'clash_id "C1"' in objections(other)
    board.rule(ours, "second", "Revocation.")
    assert objections(other) == ""
    assert "Revocation." in objections(project, session_id="theirs")
    board.withdraw(ours)
    board.withdraw(theirs)
    assert UNDECLARED in objections(other)


def test_it_guards_the_repository_that_is_written_to(board, user, project):
    elsewhere = user.repo("elsewhere")
    (project.path / "link").symlink_to(elsewhere.path)
    board.declare("a", "tokens", session="ours")

    def patch(*lines):
        return objections(project, tool_input={"command": "\n".join(["*** Begin Patch", *lines])})

    assert objections(project, "new/folder/file.py") == patch("*** Update File: app.py") == ""
    assert objections(project, user.home / ".claude/plans/notes.md", session_id="new") == ""
    assert str(elsewhere.path) in objections(project, "link/new/file.py")
    assert UNDECLARED in patch("*** Update File: app.py", "*** Move to: ../elsewhere/app.py")


def test_transcripts_tell_a_cleared_session_and_its_subagents_apart(board, project, tmp_path):
    board.declare("main", "tokens", session="before-clear toolu_1")
    board.declare("sub", "cookies", session="before-clear toolu_2")
    (tmp_path / "ours/subagents").mkdir(parents=True)
    (tmp_path / "ours.jsonl").write_text('{"id":"toolu_1"}')
    (tmp_path / "ours/subagents/agent-7.jsonl").write_text('{"id":"toolu_2"}')
    ours = {"transcript_path": str(tmp_path / "ours.jsonl")}

    assert objections(project, **ours) == objections(project, **ours, agent_id="delegate") == ""
    assert "clashes with main's" in objections(project, **ours, agent_id="7")
    assert UNDECLARED in objections(project, transcript_path=str(tmp_path / "absent.jsonl"))


@pytest.mark.parametrize(
    "kind", [pytest.param(host, marks=pytest.mark.needs(host.name)) for host in (Claude, Codex)]
)
def test_a_real_host_edits_only_once_its_plan_may_proceed(kind, user, project, tmp_path, request):
    user.configure(plans={"enabled": True})
    host = kind(user, clone(tmp_path / "clone"))
    host.approve("declare_intent")
    host.trust_hooks()
    request.getfixturevalue("board").declare("rival", "signed tokens")
    file, ours = project.path / "login.py", {"cwd": str(project.path), "agent_name": "host"}
    edit, options = host.edit(file)
    prompt = host.review_skill.replace("review", "declare")
    waiting, adopted = (
        host.call("declare_intent", **ours, **plan) for plan in (SERVER_SIDE, TOKENS)
    )
    steps, seen = [edit, waiting, edit, adopted, edit, {"text": "Done."}], []

    def model(turn):
        seen.append((file.exists(), turn.text))
        if len(seen) == 3:
            # From here on, only the server's marker turns the hook on, as with `--plans` alone.
            user.configure(plans={})
        return steps[len(seen) - 1]

    host.run_prompt(prompt, model, project.path, *options)

    assert [written for written, _ in seen] == [False] * 5 + [True]
    assert "never reword a plan" in seen[0][1]
    assert UNDECLARED in seen[1][1]
    assert [said.count("Do not edit yet") for _, said in seen[1:4]] == [0, 1, 2]
