"""With plans on, a task is a plan on the board from before its first turn until it is finished."""

from quorum.core.project import Project
from quorum.core.text import one_line
from quorum.core.threads import run_quick, run_slow
from quorum.council.options import RunOptions
from quorum.pipeline import repository
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.queue_dir import QueueDir
from quorum.pipeline.targets import NeedsPerson
from quorum.pipeline.task import Task
from quorum.plans.local.guidance import guidance
from quorum.plans.service import board, extraction
from quorum.plans.views import PlanStatus

_PLAN_CHARACTERS = 20_000


async def declare(context: DaemonContext, task: Task, branch: str) -> None:
    """Raises `Held` until the plan may proceed."""
    if not context.settings.plans.enabled:
        return
    project = _project(context.queue_dir)
    told = await run_slow(board.check, project, task.claim_id) if task.claim_id else None
    if told is None or told.verdict is None:
        plan = f"{task.title}\n\n{task.body}"[:_PLAN_CHARACTERS]
        intent = board.Intent(f"task-{task.id}", plan, task_ref=f"task#{task.id}", branch=branch)
        intent = await extraction.with_stance(project, intent, context.settings)
        told = await run_slow(board.declare, project, intent)
        await run_quick(repository.amend, task, claim_id=told.claim_id)
    if not told.may_proceed:
        raise NeedsPerson(_why(told))


def release(queue_dir: QueueDir, task: Task) -> None:
    if task.claim_id and task.merge_commit:
        board.retire(_project(queue_dir), task.claim_id)
    elif task.claim_id:
        board.withdraw(_project(queue_dir), task.claim_id, f"Its task is {task.status}.")


def rulings(context: DaemonContext) -> list[str]:
    return guidance(RunOptions(workflow="review", cwd=context.queue_dir.root)).rulings


def _why(told: PlanStatus) -> str:
    if told.verdict == "revise":
        ruled = one_line(told.rulings[0]["summary"], 200)
        return f"Its plan goes against a ruling, so cancel it and file another. {ruled}"
    rival, clash = told.clashes[0]["with_agent"], told.clashes[0]["clash_id"]
    return f"Its plan clashes with {rival}'s. Wait for that one, or decide: `quorum rule {clash}`."


def _project(queue_dir: QueueDir) -> Project:
    return Project(root=queue_dir.root, key=queue_dir.project, is_git=True)
