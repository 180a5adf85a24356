"""With plans on, keeps a task's plan on the board from before its first turn to its end."""

from collections.abc import Iterator
from contextlib import contextmanager

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick
from quorum.core.text import one_line
from quorum.council.options import RunOptions
from quorum.pipeline import repository
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.queue_dir import QueueDir
from quorum.pipeline.targets import NeedsPerson
from quorum.pipeline.task import Task
from quorum.pipeline.workers.command import SILENT
from quorum.plans import validation
from quorum.plans.local.checkout import Checkout
from quorum.plans.local.guidance import guidance, matching_notes
from quorum.plans.local.membership import joined
from quorum.plans.results import PlanReport
from quorum.plans.rules.handoff import Handoff
from quorum.plans.service import finishing
from quorum.plans.service.declaring import Intent
from quorum.plans.service.status import look

_PLAN_CHARACTERS = 20_000


@contextmanager
def _unless_on_another_board() -> Iterator[None]:
    """The repository may have joined or left a team since the task's plan was declared."""
    try:
        yield
    except QuorumError as error:
        if error.code != "unknown_id":
            raise


async def declare(context: DaemonContext, task: Task, branch: str) -> None:
    """Declare the task's plan, and raise `NeedsPerson` until that plan may proceed."""
    if not await run_quick(_are_on, context):
        return
    project = context.queue_dir.as_project
    checkout, status = await run_quick(Checkout, project, context.settings), None
    with _unless_on_another_board():
        status = await checkout.check(task.claim_id) if task.claim_id else None
    if status is None or status.verdict is None:
        intent = Intent(_text(task), task_ref=f"task#{task.id}")
        status = await checkout.declare(f"task-{task.id}", intent, branch)
        await run_quick(repository.amend, task, claim_id=status.plan.id)
    if not status.may_proceed:
        raise NeedsPerson(_why(status), "plan")


@_unless_on_another_board()
def release(queue_dir: QueueDir, task: Task) -> None:
    if task.claim_id and task.merge_commit:
        Checkout(queue_dir.as_project).client.call(finishing.retire, task.claim_id)
    elif task.claim_id:
        Checkout(queue_dir.as_project).client.call(
            finishing.withdraw, task.claim_id, f"Its task is {task.status}."
        )


def rulings(context: DaemonContext) -> list[str]:
    project = context.queue_dir.as_project
    return guidance(RunOptions(workflow="review", cwd=project.root), project).rulings


def memory(context: DaemonContext, task: Task) -> list[str]:
    """Return the notes that bear on the task. Agents wrote them, so they are untrusted."""
    if not _are_on(context):
        return []
    return matching_notes(context.queue_dir.as_project, _text(task))


@_unless_on_another_board()
def hand_off(context: DaemonContext, task: Task) -> None:
    """File the worker's summary in the memory. The merge retires the plan, so this comes first."""
    summary = validation.clean(task.summary)[: validation.LONGEST_NOTE]
    if task.claim_id and summary not in ("", SILENT):
        call = Checkout(context.queue_dir.as_project).client.call
        if call(look, task.claim_id).may_proceed:
            call(finishing.hand_off, task.claim_id, Handoff(summary))


def _are_on(context: DaemonContext) -> bool:
    return context.settings.plans.enabled or bool(joined(context.queue_dir.as_project))


def _text(task: Task) -> str:
    return f"{task.title}\n\n{task.body}"[:_PLAN_CHARACTERS]


def _why(status: PlanReport) -> str:
    if status.verdict == "revise":
        ruled = one_line(status.rulings[0].sentence, 200)
        return f"Its plan goes against a ruling, so reword it with `quorum task-edit`. {ruled}"
    if not status.clashes:
        return "Its plan waits for the judge to compare it with the newest plans."
    clash = status.clashes[0]
    rival = clash.sides(status.plan.id)[1].author
    return f"Its plan clashes with {rival}'s. Decide between them: `quorum rule {clash.id}`."
