"""The commands that start the pipeline's daemon and show people what it is doing."""

import re
import time
from contextlib import suppress
from dataclasses import Field, fields
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from quorum.cli.output import AsJson, Cwd, print_json, say
from quorum.cli.pipeline.tasks import Agent, Limit, queue_of
from quorum.core.serve_options import ServeOptions
from quorum.core.text import for_a_log

RESTART_ME = 75

_WATCH_SECONDS = 1
_STYLES = {
    "heading": "bold",
    "remark": "dim",
    "command": "bold",
    "done": "green",
    "parked": "yellow",
    "failed": "red",
    **dict.fromkeys(("working", "rework", "in-review", "merging"), "cyan"),
}
_GUIDE = """\
The pipeline: file tasks, and come back to work that is reviewed and merged.

  open -> working -> in-review (<-> rework) -> merging -> done
  A task can also be parked or failed, which a retry resumes, or cancelled.

File   quorum task-create --created-by me --title "Fix mean" --body-file t.md
           [--priority N] [--depends-on ID] [--labels JSON] [--review-pr N]
Run    quorum serve --repo-dir . --check "make test" [--worker claude] [--prove]
           [--approve-merges] [--max-cost USD] [--max-total-cost USD]
           [--notify CMD] [--until-idle] [--repo OWNER/NAME, to use GitHub]
Watch  quorum status [--watch]        quorum task-get | task-diff --task-id 1
       quorum log --refs task#1       quorum tail --agent task-1 --follow
       quorum task-list --brief [--status parked]        quorum init
Steer  quorum task-approve | task-edit | task-cancel | task-close --task-id 1
       quorum task-retry --task-id 1 [--body-stdin, with an answer or feedback]
Talk   quorum post --agent me --kind info --body-stdin    quorum read --agent me

A worker writes only its own worktree. It hands in by exiting or with `quorum
submit`, or asks with `submit --blocked`. The daemon commits, checks, has the
council review, sends back, and merges.

All but status, help, tail and task-diff print JSON. Each takes --cwd.
Exit codes: 0 done, 1 refused, 2 bad input, 3 internal fault, 75 restart me.
"""


def serve(
    repo_dir: Annotated[
        Path, typer.Option("--repo-dir", "--cwd", metavar="DIR", help="Serve this repository.")
    ] = Path(),
    *,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Drop the saved check, and each task's earlier one.")
    ] = False,
    **flags: object,
) -> None:
    """Run the daemon that has the tasks done, reviewed and merged.

    Its options can be saved in models.toml, under [projects."PATH".serve].
    """
    from quorum.core.settings import load_settings
    from quorum.pipeline import context, daemon, overview

    def tell(news: str) -> None:
        # The work goes on even if the reader of this output has closed it.
        with suppress(OSError):
            say(f"{time.strftime('%H:%M:%S')} {news}")

    queue_dir = queue_of(repo_dir)
    queue_dir.require_vacant()
    ready = context.set_up(queue_dir, load_settings(), flags, no_check=no_check)
    ending = daemon.serve(ready, tell)
    print_json({"ended": ending, "counts": overview.survey(queue_dir).counts})
    raise typer.Exit(RESTART_ME if ending == "drained" else 0)


def _flag(option: Field[Any]) -> Parameter:
    """Return the parameter for one option. A flag that is not given arrives as None."""
    flag, _, placeholder = option.metadata["flag"].partition(" ")
    default = f" Default: {option.default}." if placeholder and option.default else ""
    shown = typer.Option(flag, metavar=placeholder or None, help=option.metadata["help"] + default)
    typed: Any = list[str] if get_origin(option.type) is tuple else option.type
    annotation = Annotated[typed | None, shown]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _declare_flags() -> None:
    # Typer reads the flags from the signature, so the options take the place of `**flags`.
    repo_dir, no_check, _ = signature(serve).parameters.values()
    parameters = [repo_dir, *map(_flag, fields(ServeOptions)), no_check]
    serve.__signature__ = signature(serve).replace(parameters=parameters)  # type: ignore[attr-defined]
    serve.__annotations__ = {each.name: each.annotation for each in parameters}


_declare_flags()


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Keep it current until Ctrl-C.")] = False,
    as_json: AsJson = False,
    cwd: Cwd = Path(),
) -> None:
    """Show the daemon and the task queue."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from quorum.pipeline import overview

    queue_dir, console = queue_of(cwd), Console(highlight=False)

    def view(seen: overview.QueueOverview) -> list[Text]:
        lines = overview.render(seen, console)
        return [Text(for_a_log(line), _STYLES.get(kind or "", "")) for line, kind in lines]

    if watch and console.is_terminal and not as_json:
        with Live(console=console, auto_refresh=False) as live:
            while True:
                lines = view(overview.survey(queue_dir))
                if len(lines) > (room := console.height - 1):
                    more = f"and {len(lines) - room + 1} more lines; `quorum status` prints them"
                    lines[room - 1 :] = [Text(more, _STYLES["remark"])]
                live.update(Text("\n").join(lines), refresh=True)
                time.sleep(_WATCH_SECONDS)
    # A pipe or a file gets the whole view again whenever something has changed.
    before = None
    while True:
        if (seen := overview.survey(queue_dir)) != before:
            if as_json:
                print_json(seen.shown())
            else:
                console.print(
                    Text("\n").join(view(seen)), end="\n\n" if watch else "\n", soft_wrap=True
                )
        if not watch:
            return
        before = seen
        time.sleep(_WATCH_SECONDS)


def tail(
    agent: Agent,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until Ctrl-C.")] = False,
    limit: Limit = 100,
    cwd: Cwd = Path(),
) -> None:
    """Print a worker's output. Name the agent, its seat, task-N or Agent-N."""
    from quorum.pipeline.workers import log

    name = re.sub(r"(?i)^(?:agent|task)(?=[-#][0-9]+$)", "task", agent)
    for text in log.tail(queue_of(cwd), name, limit, follow=follow):
        typer.echo(for_a_log(text), nl=False)


def guide(cwd: Cwd = Path()) -> None:
    """Explain the task pipeline on one screen."""
    typer.echo(_GUIDE, nl=False)
