"""Shows a repository's queue, for people and as JSON. It reads only the tasks that it shows."""

import textwrap
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from sqlalchemy import func, select

from quorum.core.text import one_line
from quorum.pipeline import repository
from quorum.pipeline.queue_dir import Holder, QueueDir
from quorum.pipeline.task import ACTIVE, STOPPED, Task, TaskStatus, now
from quorum.pipeline.transitions import MAX_RETRIES, MAX_REWORKS
from quorum.store.database import reading
from quorum.store.tables.pipeline import task_events, tasks

_SHOWN = 5
_MAX_ACTIVE = 100
_REASON_CHARACTERS = 400
_HEADINGS = {
    "attention": "Needs you",
    "active": "In progress",
    "next": "Up next",
    "blocked": "Waiting for other tasks",
    "landed": "Just landed",
}
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


@dataclass(frozen=True)
class QueueOverview:
    queue_dir: QueueDir
    daemon: Holder | None
    counts: dict[str, int]
    groups: dict[str, list[Task]]

    def shown(self) -> dict[str, object]:
        daemon = self.daemon and self.daemon.model_dump(mode="json")
        about = {"project": str(self.queue_dir.root), "daemon": daemon, "counts": self.counts}
        groups = self.groups.items()
        return about | {name: [task.shown(brief=True) for task in group] for name, group in groups}


def survey(queue_dir: QueueDir) -> QueueOverview:
    project, status = queue_dir.project, tasks.c.status
    tally = select(status, func.count()).where(tasks.c.project == project).group_by(status)
    merges = select(task_events.c.task_id, task_events.c.kind)
    merges = merges.where(task_events.c.project == project).order_by(task_events.c.id.desc())
    with reading() as db:
        counts = dict.fromkeys(get_args(TaskStatus), 0) | dict(db.execute(tally).all())
        lately = [number for number, kind in db.execute(merges.limit(50)) if kind == "merged"]
        blocked = (status == "open", tasks.c.blocked_by.is_not(None))
        groups = {
            "attention": repository.find(db, project, status.in_(STOPPED), limit=2 * _SHOWN),
            "active": repository.find(db, project, status.in_(ACTIVE), limit=_MAX_ACTIVE),
            "next": repository.ready(project, _SHOWN),
            "blocked": repository.find(db, project, *blocked, limit=_SHOWN),
            "landed": [repository.load(db, project, number) for number in lately[:_SHOWN]],
        }
    for name in ("attention", "active"):
        groups[name].sort(key=lambda task: task.id)
    return QueueOverview(queue_dir, queue_dir.holder(), counts, groups)


def render(overview: QueueOverview, columns: int) -> list[tuple[str, str | None]]:
    """Return each line with its style: a heading, a status or a remark."""
    daemon, counts = overview.daemon, overview.counts
    health = "no daemon is running; `quorum serve` starts one"
    if daemon:
        health = f"served for {_age(daemon.since)} by pid {daemon.pid}"
    lines: list[tuple[str, str | None]] = [
        (one_line(f"{overview.queue_dir.root.name}: {health}"), "heading")
    ]
    lines += [(one_line(daemon.about), "remark")] if daemon else []
    tally = " · ".join(f"{count:,} {status}" for status, count in counts.items() if count)
    lines.append((tally or "No tasks yet. `quorum help` shows how to file one.", None))
    shown = [task for group in overview.groups.values() for task in group]
    digits = max((len(str(task.id)) for task in shown), default=0)
    width = min(max((len(task.title) for task in shown), default=0), max(columns // 2, 20))
    for name, group in overview.groups.items():
        lines += [("", None), (_HEADINGS[name], "heading")] if group else []
        for task in group:
            title = one_line(task.title, width).ljust(width)
            row = f"  #{task.id:<{digits}}  {task.status:<9}  {title}  {_facts(task)}"
            lines.append((row.rstrip(), task.status))
            if task.reason:
                reason, indent = one_line(task.reason, _REASON_CHARACTERS), " " * (digits + 5)
                # Paths and commands stay whole, so that they can be copied.
                whole = textwrap.TextWrapper(columns, indent, indent, break_long_words=False)
                whole.break_on_hyphens = False
                lines += [(line, "remark") for line in whole.wrap(reason)]
    if stopped := overview.groups["attention"]:
        lines += [("", None), (f"Resume with `quorum task-retry --task-id {stopped[0].id}`.", None)]
    return lines


def _facts(task: Task) -> str:
    if task.status == "done":
        return f"{str(task.merge_commit)[:10]} · {_age(task.updated_at)} ago"
    facts = [
        task.status in ("working", "rework") and task.agent,
        task.status == "open" and task.priority and f"priority {task.priority}",
        task.blocked_by and f"after #{task.blocked_by}",
        task.pr and f"pull request {task.pr}",
        task.rework_round and f"round {task.rework_round} of {MAX_REWORKS}",
        task.setbacks and f"retry {task.setbacks} of {MAX_RETRIES}",
        _age(task.updated_at),
    ]
    return " · ".join(str(fact) for fact in facts if fact)


def _age(since: datetime) -> str:
    seconds = int((now() - since).total_seconds())
    return next((f"{seconds // size} {unit}" for unit, size in _UNITS if seconds >= size), "0 s")
