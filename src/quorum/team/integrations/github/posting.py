"""Turns a handoff into a pull request or a comment, and a ruling into comments.

Each text ends in a hidden mark. A text whose mark is on the pull request is not posted again.
"""

from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from quorum.core.system.threads import run_quick
from quorum.core.text.markdown import escape
from quorum.github.client import GitHub, GitHubError
from quorum.github.pulls import PullApi, open_pull, pulls_of_branch
from quorum.plans.board import Board
from quorum.plans.records import BoardEvent, Plan, PlanPullRequest, digest
from quorum.plans.results import Filed, Ruled
from quorum.plans.rules.handoff import pull_title, ruling_comment
from quorum.team.boards import open_board
from quorum.team.context import Team, TeamBoard
from quorum.team.integrations import outbox, tasks
from quorum.team.integrations.errors import PlanError
from quorum.team.integrations.github import merges
from quorum.team.integrations.github.access import github_client, link_of, linked_repository

_UNPROCESSABLE = 422


class _Post(BaseModel):
    """This is stored in the outbox. Add fields only with defaults."""

    body: str
    mark: str
    is_handoff: bool = False

    @property
    def text(self) -> str:
        return f"{self.body}\n\n{self.mark}"


def queue(team: Team, db: Connection, board: TeamBoard, event: BoardEvent) -> None:
    def add(plan: Plan, summary: str, post: _Post) -> None:
        outbox.add(db, board, event, "github", plan.id, f"{summary}: {pull_title(plan)}", post)

    result = event.result
    if not (isinstance(result, Filed | Ruled) and link_of(db, board.id)):
        return
    if isinstance(result, Ruled):
        for plan in result.concerned:
            may_get_pull = plan.pull or db.execute(outbox.waiting(board.id, plan.id)).first()
            if may_get_pull and plan.decision:
                body = ruling_comment(result.ruling, plan.decision)
                post = _Post(body=body, mark=_mark(board, plan.id, event.number, event.at))
                add(plan, f"Comment on ruling {result.ruling.id}", post)
    elif (plan := result.plan).branch:
        body = result.pr_body
        if task := tasks.named(db, board.id, plan):
            body = f"Task: [{escape(task.title or task.task_ref)}]({task.url})\n\n{body}"
        mark = _mark(board, plan.id, result.entry_id)
        add(plan, "Handoff", _Post(body=body, mark=mark, is_handoff=True))


async def send(attempt: outbox.Attempt) -> None:
    team, post = attempt.integration.team, _Post.model_validate_json(attempt.record)
    board = open_board(team, attempt.board)
    link, plan = await run_quick(_read, board, attempt.subject)
    if not link or (post.is_handoff and plan.state == "retired"):
        return
    async with github_client(team.settings, await run_quick(attempt.integration.secret)) as client:
        base = (await linked_repository(client, link)).default_branch
        if not post.is_handoff:
            # A joined checkout can record any pull request, and the token is not for those.
            if plan.pull and plan.pull.repository.lower() == link.repository:
                await _comment_once(PullApi(client, link.repository, plan.pull.number), post)
        elif plan.branch and plan.branch.name != base:
            branch = plan.branch.name
            try:
                pull = await _hand_off(client, attempt, link, plan, branch, base, post)
            except PlanError as error:
                await run_quick(_record, board, plan.id, branch, problem=str(error))
                raise
            linked = PlanPullRequest(repository=pull.repository, number=pull.number, url=pull.url)
            await run_quick(_record, board, plan.id, branch, pull=linked)


async def _hand_off(
    client: GitHub,
    attempt: outbox.Attempt,
    link: Any,
    plan: Plan,
    branch: str,
    base: str,
    post: _Post,
) -> PullApi:
    repository, title = attempt.board.repository, pull_title(plan)
    listed = await pulls_of_branch(client, repository, branch)
    for found in listed:
        # A merge and a handoff can cross. A merge that ends the plan needs no second pull request.
        ends_plan = merges.is_merged(found, base) and merges.is_of(plan, found, link)
        if found.state == "open" or ends_plan:
            pull = PullApi(client, repository, found.number)
            await _comment_once(pull, post, found.body)
            return pull
    # What an earlier attempt posted on may have been closed since.
    if listed and attempt.number > 1:
        pull = PullApi(client, repository, listed[0].number)
        if await _has(pull, post, listed[0].body):
            return pull
    try:
        return await open_pull(client, repository, branch, title=title, body=post.text, base=base)
    except GitHubError as error:
        if error.status != _UNPROCESSABLE:
            raise
        remedy = f"Push the branch {branch} with its commits to {repository}"
        raise PlanError(error.cause, remedy=remedy, status=error.status) from None


async def _comment_once(pull: PullApi, post: _Post, description: str | None = None) -> None:
    if not await _has(pull, post, description):
        await pull.comment(post.text)


async def _has(pull: PullApi, post: _Post, description: str | None) -> bool:
    if post.mark in (description or ""):
        return True
    return any(post.mark in (remark.body or "") for remark in await pull.conversation())


def _mark(board: TeamBoard, *parts: object) -> str:
    # The board's id is not public, so a stranger cannot post the mark first to silence us.
    return f"<!-- code-quorum-team {digest(repr((board.id, *parts)))} -->"


def _read(board: Board, claim_id: str) -> tuple[Any, Plan]:
    with board.read_plans() as store:
        return link_of(store.db, board.key), store.plan(claim_id)


def _record(
    board: Board,
    claim_id: str,
    branch: str,
    *,
    pull: PlanPullRequest | None = None,
    problem: str | None = None,
) -> None:
    """Note on the plan what has become of its handoff."""
    with board.write() as store:
        plan = store.plan(claim_id)
        # The plan may have moved to another branch while GitHub answered.
        has_moved = not plan.branch or plan.branch.name != branch
        if has_moved or (plan.pull, plan.pull_problem) == (pull or plan.pull, problem):
            return
        plan.pull, plan.pull_problem = pull or plan.pull, problem
        store.save(plan)
        if pull:
            store.log("pull_linked", plan, claim_id=plan.id, url=pull.url)
        else:
            store.log("pull_refused", plan, claim_id=plan.id, problem=problem)
