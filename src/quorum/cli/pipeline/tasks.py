"""The commands that file tasks, read them and exchange messages. They print JSON."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from quorum.cli.output import Cwd, Destination, print_json, project_folder
from quorum.cli.pipeline.json_command import BodyFile, BodyStdin, read_body
from quorum.core.errors import UsageError, suggest

if TYPE_CHECKING:
    from quorum.pipeline.queue_dir import QueueDir
    from quorum.pipeline.task import TaskRequest

_MAX = 10**9

TaskId = Annotated[int, typer.Option(metavar="N", min=0, max=_MAX, help="The task's number.")]
Agent = Annotated[str, typer.Option(metavar="NAME", help="The agent's name.")]
Limit = Annotated[int, typer.Option(metavar="N", min=1, max=_MAX, help="Print at most this many.")]


def queue_of(cwd: Path) -> "QueueDir":
    from quorum.pipeline import mailbox
    from quorum.pipeline.queue_dir import QueueDir

    # In a worker's sandbox the command would succeed, on a store that ends with the turn.
    if mailbox.is_worker():
        raise UsageError(
            "A worker cannot reach the queue", remedy="Use `quorum submit` or `quorum post`"
        )
    return QueueDir.of(project_folder(cwd))


def init(cwd: Cwd = Path()) -> None:
    """Set up the task queue. Nothing is written in the repository."""
    from quorum.store.database import database_path, reading

    root = queue_of(cwd).root
    with reading():
        print_json({"project": str(root), "database": str(database_path())})


def create(
    created_by: Annotated[str, typer.Option(metavar="NAME", help="Name who files the task.")],
    title: Annotated[
        str, typer.Option(metavar="TEXT", help="This line becomes the commit's subject.")
    ],
    labels: Annotated[
        str,
        typer.Option(
            metavar="JSON", help='Add labels. ["complexity:1"] asks for one review round.'
        ),
    ] = "[]",
    priority: Annotated[
        int, typer.Option(metavar="N", min=-_MAX, max=_MAX, help="A higher priority goes first.")
    ] = 0,
    depends_on: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Wait for this task. Repeatable.")
    ] = None,
    review_pr: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=_MAX, help="Review this pull request, and merge it if approved."
        ),
    ] = None,
    body_stdin: BodyStdin = False,
    body_file: BodyFile = None,
    cwd: Cwd = Path(),
) -> None:
    """File a task for `quorum serve`."""
    from quorum.pipeline import service

    task = service.create(
        queue_of(cwd),
        title=title,
        body=read_body(body_stdin, body_file, required=review_pr is None),
        created_by=created_by,
        labels=labels,
        priority=priority,
        depends_on=depends_on or (),
        review_pr=review_pr,
    )
    print_json(task.shown())


def listing(
    brief: Annotated[bool, typer.Option("--brief", help="Leave out bodies and notes.")] = False,
    status: Annotated[
        str | None, typer.Option(metavar="S", help="List only the tasks with this status.")
    ] = None,
    cwd: Cwd = Path(),
) -> None:
    """List this repository's tasks."""
    from quorum.pipeline import repository
    from quorum.pipeline.task import TaskStatus

    wanted = [each for each in get_args(TaskStatus) if each == status]
    if status is not None and not wanted:
        raise UsageError(
            f"There is no status {status!r}", remedy=suggest(status, get_args(TaskStatus))
        )
    print_json(
        [task.shown(brief=brief) for task in repository.listing(queue_of(cwd).project, wanted)]
    )


def get(task_id: TaskId, cwd: Cwd = Path()) -> None:
    """Print a task, its notes and its runs."""
    from quorum.pipeline import repository

    print_json(repository.get(queue_of(cwd).project, task_id).shown())


def edit(
    task_id: TaskId,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Give it this title.")] = None,
    priority: Annotated[
        int | None, typer.Option(metavar="N", min=-_MAX, max=_MAX, help="Give it this priority.")
    ] = None,
    depends_on: Annotated[
        list[int] | None,
        typer.Option(metavar="ID", help="Wait for these in place of the present ones. Repeatable."),
    ] = None,
    no_depends_on: Annotated[
        bool, typer.Option("--no-depends-on", help="Wait for no other task.")
    ] = False,
    body_stdin: BodyStdin = False,
    body_file: BodyFile = None,
    cwd: Cwd = Path(),
) -> None:
    """Change a task's title, body, priority or dependencies."""
    from quorum.pipeline import service

    if depends_on and no_depends_on:
        raise UsageError("--depends-on and --no-depends-on disagree", remedy="Give one of them")
    body = read_body(body_stdin, body_file) if body_stdin or body_file else None
    dependencies = [] if no_depends_on else depends_on or None
    if (title, body, priority, dependencies) == (None,) * 4:
        raise UsageError("Nothing is to be changed", remedy="See `quorum task-edit -h`")
    task = service.edit(
        queue_of(cwd), task_id, title=title, body=body, priority=priority, depends_on=dependencies
    )
    print_json(task.shown())


def diff(task_id: TaskId, cwd: Cwd = Path()) -> None:
    """Print a task's work as a patch."""
    from quorum.pipeline.task_diff import task_diff

    Destination().write(task_diff(queue_of(cwd), task_id))


def approve(
    task_id: TaskId,
    commit: Annotated[
        str | None, typer.Option(metavar="HASH", help="Refuse unless this is the reviewed commit.")
    ] = None,
    cwd: Cwd = Path(),
) -> None:
    """Let the reviewed commit of a task that awaits approval merge."""
    from quorum.pipeline import service

    print_json(service.approve(queue_of(cwd), task_id, commit).shown())


def retry(
    task_id: TaskId, body_stdin: BodyStdin = False, body_file: BodyFile = None, cwd: Cwd = Path()
) -> None:
    """Resume a parked or failed task, with any answer or feedback for its worker."""
    from quorum.pipeline import service

    words = read_body(body_stdin, body_file) if body_stdin or body_file else ""
    print_json(service.retry(queue_of(cwd), task_id, words).shown())


def _request(request: "TaskRequest", purpose: str) -> Callable[..., None]:
    def command(task_id: TaskId, cwd: Cwd = Path()) -> None:
        from quorum.pipeline import service

        print_json(service.ask(queue_of(cwd), task_id, request).shown())

    command.__doc__ = purpose
    return command


def log(
    refs: Annotated[
        str | None, typer.Option(metavar="task#N", help="Print only this task's events.")
    ] = None,
    limit: Limit = 200,
    cwd: Cwd = Path(),
) -> None:
    """Print what has happened to the tasks."""
    from quorum.pipeline import repository

    found = re.fullmatch(r"(?:task)?#?([0-9]{1,9})", refs or "")
    if refs is not None and not found:
        raise UsageError("--refs does not name a task", remedy="Write it as task#42")
    print_json(repository.log(queue_of(cwd).project, int(found[1]) if found else None, limit))


def post(
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Your name. A worker always has its own.")
    ] = None,
    kind: Annotated[
        str, typer.Option(metavar="WORD", help="Say what kind of message it is.")
    ] = "info",
    body_stdin: BodyStdin = False,
    body_file: BodyFile = None,
    cwd: Cwd = Path(),
) -> None:
    """Leave a message for other agents."""
    from quorum.pipeline import mailbox
    from quorum.pipeline.task import line

    if mailbox.is_worker():
        mailbox.post(line(kind, "--kind"), read_body(body_stdin, body_file))
        print_json({"posted": True})
        return
    if agent is None:
        raise UsageError("--agent is missing", remedy="Say who is posting, as in --agent me")
    from quorum.pipeline import messages

    print_json(messages.post(queue_of(cwd).project, agent, kind, read_body(body_stdin, body_file)))


def read(
    agent: Agent,
    after: Annotated[
        int | None, typer.Option(metavar="ID", min=0, max=_MAX, help="Read again from here.")
    ] = None,
    limit: Limit = 200,
    cwd: Cwd = Path(),
) -> None:
    """Print an agent's unread messages."""
    from quorum.pipeline import messages

    print_json(messages.read(queue_of(cwd).project, agent, after, limit))


def submit(
    blocked: Annotated[
        bool, typer.Option("--blocked", help="Ask a person the text, and hand nothing in.")
    ] = False,
    body_stdin: BodyStdin = False,
    body_file: BodyFile = None,
    cwd: Cwd = Path(),
) -> None:
    """Hand in a task, or ask a question about it. Only its worker can run this."""
    from quorum.pipeline import mailbox

    mailbox.submit(read_body(body_stdin, body_file, required=False), blocked=blocked)
    print_json({"submitted": True})


COMMANDS: dict[str, Callable[..., None]] = {
    "init": init,
    "task-create": create,
    "task-list": listing,
    "task-get": get,
    "task-diff": diff,
    "task-edit": edit,
    "task-approve": approve,
    "task-retry": retry,
    "task-cancel": _request("cancel", "Stop a task for good. Its branch stays."),
    "task-close": _request("close", "Mark a task as done, and merge nothing."),
    "log": log,
    "post": post,
    "read": read,
    "submit": submit,
}
