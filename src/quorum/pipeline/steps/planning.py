"""With plans on, a task is a plan on the board from before its first turn until it is finished."""

from quorum.core.project import Project
from quorum.core.text import one_line
from quorum.core.threads import brief, bulk
from quorum.council.options import RunOptions
from quorum.council.records import Guidance
from quorum.pipeline import repository
from quorum.pipeline.context import Shop
from quorum.pipeline.queue_dir import Yard
from quorum.pipeline.targets import Held
from quorum.pipeline.task import Task
from quorum.plans.local.guidance import guidance as from_the_board
from quorum.plans.service import board, extraction
from quorum.plans.views import Standing

_PLAN_CHARACTERS = 20_000


async def declare(shop: Shop, task: Task, branch: str) -> None:
    """Raises `Held` until the plan may proceed."""
    if not shop.settings.plans.enabled:
        return
    project = _project(shop.yard)
    told = await bulk(board.check, project, task.claim_id) if task.claim_id else None
    if told is None or told.verdict is None:
        plan = f"{task.title}\n\n{task.body}"[:_PLAN_CHARACTERS]
        intent = board.Intent(f"task-{task.id}", plan, task_ref=f"task#{task.id}", branch=branch)
        intent = await extraction.with_stance(project, intent, shop.settings)
        told = await bulk(board.declare, project, intent)
        await brief(repository.amend, task, claim_id=told.claim_id)
    if not told.may_proceed:
        raise Held(_why(told))


def release(yard: Yard, task: Task) -> None:
    if task.claim_id and task.merge_commit:
        board.retire(_project(yard), task.claim_id)
    elif task.claim_id:
        board.withdraw(_project(yard), task.claim_id, f"Its task is {task.status}.")


def guidance(shop: Shop, options: RunOptions) -> Guidance | None:
    return from_the_board(options) if shop.settings.plans.enabled else None


def rulings(shop: Shop) -> list[str]:
    known = guidance(shop, RunOptions(workflow="review", cwd=shop.yard.root))
    return known.rulings if known else []


def _why(told: Standing) -> str:
    if told.verdict == "revise":
        ruled = one_line(told.rulings[0]["summary"], 200)
        return f"Its plan goes against a ruling, so cancel it and file another. {ruled}"
    rival, clash = told.clashes[0]["with_agent"], told.clashes[0]["clash_id"]
    return f"Its plan clashes with {rival}'s. Wait for that one, or decide: `quorum rule {clash}`."


def _project(yard: Yard) -> Project:
    return Project(root=yard.root, key=yard.project, is_git=True)
