"""Shows a task's work as a patch."""

import tempfile
from pathlib import Path

from quorum.core.masking import safe_text
from quorum.git.client import Git
from quorum.pipeline import repository
from quorum.pipeline.queue_dir import QueueDir
from quorum.pipeline.transitions import Refused
from quorum.pipeline.worktrees import Worktrees


def task_diff(queue_dir: QueueDir, task_id: int) -> str:
    """Return the task's commit against its base, or the files of a worker that stopped to ask."""
    task = repository.get(queue_dir.project, task_id)
    old, new = (task.onto or task.base, task.draft) if task.draft else (task.base, task.head)
    if not (old and new):
        raise Refused(
            f"Task {task_id} has no work to show",
            remedy=f"`quorum tail --agent task-{task_id}` shows what its worker is doing",
            code="no_work",
        )
    with tempfile.TemporaryDirectory() as scratch:
        patch = Worktrees(Git(queue_dir.root), Path(scratch)).diff(old, new)
    about = "files that were not handed in" if task.draft else f"commit {new}"
    return safe_text(f"Task {task_id}: {about}\n\n{patch.decode(errors='backslashreplace')}")
