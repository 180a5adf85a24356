"""Shows a repository's queue, for people and as JSON. It reads only the tasks that it shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text
from sqlalchemy import ColumnElement, Select, func, select, union

from quorum.core.text import one_line
from quorum.pipeline import repository
from quorum.pipeline.queue_dir import Holder, QueueDir
from quorum.pipeline.spending import Spending
from quorum.pipeline.task import ACTIVE, STOPPED, Task, TaskStatus, now
from quorum.pipeline.transitions import MAX_RETRIES
from quorum.store.database import reading
from quorum.store.tables.pipeline import task_events, tasks

Line = tuple[str, str | None]
"""This is a line's text and its style: a heading, a status, a command or a remark."""

_LIMITS = {"attention": 10, "active": 100, "next": 5, "blocked": 5, "landed": 5}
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
    left_out: dict[str, int]
    """This counts the tasks of each group that are not listed."""
    spent: Spending

    def shown(self) -> dict[str, object]:
        daemon = self.daemon and self.daemon.model_dump(mode="json")
        about = {"project": str(self.queue_dir.root), "daemon": daemon, "counts": self.counts}
        about |= {"usage": self.spent.shown(), "left_out": self.left_out}
        groups = self.groups.items()
        return about | {name: [task.shown(brief=True) for task in group] for name, group in groups}


def survey(queue_dir: QueueDir) -> QueueOverview:
    project, status = queue_dir.project, tasks.c.status
    ours = tasks.c.project == project
    tally = select(status, func.count()).where(ours).group_by(status)
    merges = select(task_events.c.task_id, task_events.c.kind)
    merges = merges.where(task_events.c.project == project).order_by(task_events.c.id.desc())

    def ids(*conditions: ColumnElement[bool]) -> Select[int]:
        return select(tasks.c.id).where(ours, *conditions)

    # `awaits` is empty for the tasks that were stranded before it existed.
    stranded = ids(
        status == "open", tasks.c.blocked_by.in_(ids(status == "cancelled").correlate(None))
    )
    needy = union(ids(status.in_(STOPPED)), ids(tasks.c.awaits.is_not(None)), stranded)
    is_open = (status == "open", tasks.c.id.not_in(needy))
    wanted: dict[str, list[ColumnElement[bool]]] = {
        "attention": [tasks.c.id.in_(needy)],
        "active": [status.in_(ACTIVE), tasks.c.awaits.is_(None)],
        "next": [*is_open, tasks.c.blocked_by.is_(None)],
        "blocked": [*is_open, tasks.c.blocked_by.is_not(None)],
    }
    groups, left_out = {}, {}
    with reading() as db:
        counts = dict.fromkeys(get_args(TaskStatus), 0) | dict(db.execute(tally).all())
        for name, conditions in wanted.items():
            order = repository.IN_QUEUE_ORDER if name == "next" else [tasks.c.id]
            groups[name] = repository.find(
                db, project, *conditions, order=order, limit=_LIMITS[name]
            )
            total = db.scalar(select(func.count()).where(ours, *conditions)) or 0
            left_out[name] = max(total - len(groups[name]), 0)
        lately = [number for number, kind in db.execute(merges.limit(50)) if kind == "merged"]
        groups["landed"] = [
            repository.load(db, project, number) for number in lately[: _LIMITS["landed"]]
        ]
    left_out["landed"] = counts["done"] - len(groups["landed"])
    spent = repository.total_spent(project)
    return QueueOverview(queue_dir, queue_dir.holder(), counts, groups, left_out, spent)


def render(overview: QueueOverview, console: Console) -> list[Line]:
    """Return the view in lines that fit the console."""
    lines = []
    for text, style in _unwrapped(overview, console.width):
        words = text.lstrip(" ")
        indent = text.removesuffix(words)
        wrapped = Text(words).wrap(console, max(console.width - len(indent), 1))
        lines += [((indent + line.plain).rstrip(), style) for line in wrapped]
    return lines


def _unwrapped(overview: QueueOverview, columns: int) -> Iterator[Line]:
    daemon, spent = overview.daemon, overview.spent
    health = "no daemon is running; `quorum serve` starts one"
    if daemon:
        health = f"served for {_age(daemon.since)} by pid {daemon.pid}"
    yield one_line(f"{overview.queue_dir.root.name}: {health}"), "heading"
    if daemon:
        yield one_line(daemon.about), "remark"
    tally = " · ".join(f"{count:,} {status}" for status, count in overview.counts.items() if count)
    yield tally or "No tasks yet. `quorum help` shows how to file one.", None
    if spent != Spending():
        yield f"Spent: {spent.cost_in_words} · {spent.tokens_in_words}", None
    shown = [task for group in overview.groups.values() for task in group]
    digits = max((len(str(task.id)) for task in shown), default=0)
    width = min(max((cell_len(task.title) for task in shown), default=0), max(columns // 2, 20))
    for name, group in overview.groups.items():
        if not group:
            continue
        yield from [("", None), (_HEADINGS[name], "heading")]
        for task in group:
            yield from _task_lines(task, digits, width, columns)
        if more := overview.left_out[name]:
            yield f"  and {more:,} more; `quorum task-list --brief` lists them all", "remark"


def _task_lines(task: Task, digits: int, width: int, columns: int) -> Iterator[Line]:
    start, indent = f"  #{task.id:<{digits}}  {task.status:<9}  ", " " * (digits + 5)
    facts = _facts(task)
    if cell_len(row := f"{start}{_fitted(task.title, width)}  {facts}") <= columns:
        yield row, task.status
    else:
        yield start + _fitted(task.title, max(columns - len(start), width)), task.status
        yield indent + facts, task.status
    if reason := one_line(task.reason or ""):
        if len(reason) > _REASON_CHARACTERS:
            rest = f"`quorum task-get --task-id {task.id}` has the rest."
            reason = f"{one_line(reason, _REASON_CHARACTERS)} {rest}"
        yield indent + reason, "remark"
    for command in filter(None, [_command_to_read(task), task.command]):
        yield f"{indent}$ {command}", "command"


def _command_to_read(task: Task) -> str | None:
    """Return the command that shows what a person needs to know before deciding."""
    if task.awaits == "approval":
        return f"quorum task-diff --task-id {task.id}"
    if task.status not in STOPPED or task.awaits not in ("finding", "max-rework"):
        return None
    last = task.runs[-1] if task.runs else None
    if last and last.commit == task.head and last.verdict == "request-changes":
        return f"quorum show {last.run_id}"
    return f"quorum tail --agent task-{task.id}" if task.check_output else None


def _fitted(title: str, width: int) -> str:
    text = Text(one_line(title))
    text.truncate(width, overflow="ellipsis", pad=True)
    return text.plain


def _facts(task: Task) -> str:
    spent = task.spent
    cost = spent.cost_in_words if spent.cost_usd else spent.input_tokens and spent.tokens_in_words
    facts = [
        task.status in ("working", "rework") and task.agent,
        task.status == "open" and task.priority and f"priority {task.priority}",
        task.blocked_by and f"after #{task.blocked_by}",
        task.pr and f"pull request {task.pr}",
        task.rework_round and f"round {task.rework_round} of {task.max_rework}",
        task.setbacks and f"retry {task.setbacks} of {MAX_RETRIES}",
        cost,
        _age(task.updated_at),
    ]
    if task.status == "done":
        facts = [str(task.merge_commit)[:10], cost, f"{_age(task.updated_at)} ago"]
    return " · ".join(str(fact) for fact in facts if fact)


def _age(since: datetime) -> str:
    seconds = int((now() - since).total_seconds())
    return next((f"{seconds // size} {unit}" for unit, size in _UNITS if seconds >= size), "0 s")
