"""A plan retires when its work merges, here or on GitHub, and not before."""

import pytest

from rig.github import GitHub
from rig.plans import DONE, SERVER_SIDE, TOKENS, Board, agent

MERGES = {
    "merge commit": [("merge", "--no-ff", "--message=Merge", "login")],
    "squash": [("merge", "--squash", "login"), ("commit", "--message=Squashed")],
    "rebase": [("cherry-pick", "login~1", "login")],
}
LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def main(project):
    project.git("switch", "--quiet", "main")
    project.commit({"shared.txt": LINES})
    return project


@pytest.fixture
def work(board, main, other):
    """A plan in the second worktree, and the two commits made for it."""
    told = Board(other).declare("a", "tokens")
    other.commit({"login.py": "pass\n"})
    other.commit({"shared.txt": LINES + "ours\n"})
    return told


@pytest.mark.parametrize(
    ("method", "deleted"), [("merge commit", False), ("squash", True), ("rebase", False)]
)
def test_a_merged_plan_retires(board, main, other, work, method, deleted):
    main.commit({"shared.txt": "theirs\n" + LINES})
    if deleted:
        Board(other).hand_off(work)
        assert board.verdicts(work) == ["proceed"]

    for command in MERGES[method]:
        main.git(*command)
    main.commit({"login.py": "later\n"})
    if deleted:
        main.git("worktree", "remove", str(other.path))
        main.git("branch", "-D", "login")

    assert "retired (merged)" in board.check(work).next


def test_a_merge_that_was_only_fetched_counts(board, main, work):
    main.git("update-ref", "refs/remotes/origin/login", "login")
    assert board.verdicts(work) == ["proceed"]
    main.git("update-ref", "refs/remotes/origin/main", "login")
    assert board.verdicts(work) == [None]


def test_a_plan_stays_open_while_any_of_its_work_is_unmerged(board, main, other, work):
    main.git("merge", "login~1")
    assert board.verdicts(work) == ["proceed"]
    other.git("reset", "--hard", "main")
    assert board.verdicts(work) == ["proceed"]


def test_a_branch_with_no_work_of_its_own_has_not_merged(board, main, other):
    other.commit({"earlier.py": "pass\n"})
    main.git("merge", "--squash", "login")
    main.git("commit", "--message=Earlier work")
    reused, on_main = Board(other).declare("a", "tokens"), board.declare("b", "tokens")
    assert board.verdicts(reused) == ["proceed"]

    main.commit({"news.py": "pass\n"})
    other.git("reset", "--hard", "main")

    assert board.verdicts(reused, on_main) == ["proceed", "proceed"]


def test_a_stacked_branch_has_not_merged_when_the_one_beneath_it_has(board, main, other):
    other.git("reset", "--hard", "topic")
    stacked, beneath = Board(other).declare("a", "tokens"), board.declare("b", branch="topic")

    main.git("merge", "--no-ff", "--message=Merge", "topic")
    assert board.verdicts(stacked, beneath) == ["proceed", None]

    other.commit({"login.py": "pass\n"})
    main.git("merge", "--no-ff", "--message=Merge", "login")
    assert board.verdicts(stacked) == [None]


@pytest.mark.parametrize("start", ["main", "topic"])
def test_a_branch_made_after_the_declaration_is_found_at_the_handoff(board, main, start):
    main.git("switch", "--quiet", start)
    told, named = board.declare("a", "tokens"), board.declare("b", branch="topic")
    main.git("switch", "--quiet", "--create", "late")
    main.commit({"late.py": "pass\n"})
    assert [board.hand_off(each).plan.branch.name for each in (told, named)] == ["late", "topic"]

    main.git("branch", "--force", "main", "late")

    assert board.verdicts(told) == [None]


@pytest.mark.anyio
async def test_a_handoff_opens_a_pull_request_that_hears_rulings_and_retires(user, project, other):
    user.configure(plans={"pull_requests": True})
    with GitHub(user) as github:
        github.publish(project)
        github.repo.git("branch", "-D", "topic")
        async with agent(user, project) as one:
            plan_id = {"claim_id": (await one.declare_intent(agent_name="a", **TOKENS))["claim_id"]}
            unpushed = await one.file_handoff(**plan_id, **DONE)
            assert unpushed["pr_url"] is None
            assert "Push the branch topic" in unpushed["notes"][0]

            project.git("push", "--quiet", github.repo.path, "topic")
            filed, again = [await one.file_handoff(**plan_id, **DONE) for _ in range(2)]
            (pull,) = github.pulls.values()
            assert filed == again
            assert filed["pr_url"] == f"{github.url}/acme/shop/pull/1"
            assert (pull.title, pull.body) == (TOKENS["plan_text"], filed["pr_body"])
            assert "## Assumptions\n\n> One key" in pull.body
            await one.file_handoff(**plan_id, **DONE | {"changed": "Tokens and key rotation"})

            await one.declare_intent(agent_name="b", cwd=str(other.path), **SERVER_SIDE)
            user.quorum("rule", "C1", "--for", "second", "--note", "Ask @ops", cwd=other.path)
            github.interrupt("POST", "/comments", 403)
            retracted = user.quorum("rule", "--retract", "R1", cwd=other.path)
            assert (retracted.returncode, "Not posted" in retracted.stderr) == (0, True)
            reworked, ruling = (comment["body"] for comment in pull.conversation)
            assert "key rotation" in reworked
            assert 'not "signed tokens". Ask `@ops`' in ruling
            assert "has to be revised" in ruling

            pull.state, pull.merged = "closed", True
            github.interrupt("GET", "/pulls/1", 401)
            unread = await one.get_status(agent_name="a")
            assert (len(unread["claims"]), "may still show" in unread["notes"][0]) == (1, True)
            assert (await one.get_status(agent_name="a"))["claims"] == []


@pytest.mark.anyio
@pytest.mark.parametrize("settings", [{}, {"local_only": True, "plans": {"pull_requests": True}}])
async def test_github_hears_nothing_unless_it_may(user, project, settings):
    user.configure(**settings)
    with GitHub(user) as github:
        github.publish(project)
        async with agent(user, project) as one:
            told = await one.declare_intent(agent_name="a", **TOKENS)
            filed = await one.file_handoff(claim_id=told["claim_id"], **DONE)

    assert "## Changed" in filed["pr_body"]
    assert (filed.get("pr_url"), github.requests) == (None, [])
