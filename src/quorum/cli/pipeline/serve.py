"""The commands that start the pipeline's daemon and show people what it is doing."""

import math
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from quorum.cli.output import AsJson, Cwd, print_json, say
from quorum.cli.pipeline.tasks import Agent, Limit, queue_of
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


def _seconds(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise typer.BadParameter("give more than 0 seconds")
    return seconds


def _dollars(dollars: float | None) -> float | None:
    if dollars is not None and not 0 <= dollars < math.inf:
        raise typer.BadParameter("give 0 or more dollars, as in 2.50")
    return dollars


def serve(
    repo_dir: Annotated[
        Path, typer.Option("--repo-dir", "--cwd", metavar="DIR", help="Serve this repository.")
    ] = Path(),
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Use pull requests on GitHub.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="Merge into this, not the default branch.")
    ] = None,
    worktree_base: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the worktrees here.")
    ] = None,
    cap: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=64, help="Run this many tasks at once. Default: 4."),
    ] = None,
    worker: Annotated[
        str | None,
        typer.Option(
            metavar="SEAT", help="This seat does the work. Default: claude, or else codex."
        ),
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="SEAT", help="This seat reviews. Default: all the others."),
    ] = None,
    check: Annotated[
        str | None,
        typer.Option(metavar="CMD", help="This must pass on each commit, in the sandbox."),
    ] = None,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Drop the saved check, and each task's earlier one.")
    ] = False,
    prove: Annotated[
        bool | None,
        typer.Option("--prove/--no-prove", help="Have findings proved, and give the worker those."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", callback=_seconds, help="Limit each turn or check. Default: 3600."
        ),
    ] = None,
    poll: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", callback=_seconds, help="Ask GitHub this often. Default: 5."
        ),
    ] = None,
    approve_merges: Annotated[
        bool | None,
        typer.Option(
            "--approve-merges/--no-approve-merges", help="Merge only after `task-approve`."
        ),
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(metavar="USD", callback=_dollars, help="Park a task that has cost this much."),
    ] = None,
    max_total_cost: Annotated[
        float | None,
        typer.Option(
            metavar="USD", callback=_dollars, help="Stop once all tasks so far have cost this much."
        ),
    ] = None,
    max_rework: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Allow this many rounds of rework. Default: 7."),
    ] = None,
    notify: Annotated[
        str | None,
        typer.Option(metavar="CMD", help="This gets JSON when a task needs a person or is done."),
    ] = None,
    until_idle: Annotated[
        bool | None,
        typer.Option("--until-idle/--no-until-idle", help="Exit when every task needs a person."),
    ] = None,
    self_update_drain: Annotated[
        bool | None,
        typer.Option(
            "--self-update-drain/--no-self-update-drain",
            help="Finish and exit 75 once the base moves.",
        ),
    ] = None,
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
    settings = load_settings()
    options = context.ServeOptions.chosen(
        queue_dir,
        settings,
        repo=repo,
        base=base,
        worktree_base=worktree_base,
        cap=cap,
        worker=worker,
        agents=tuple(agent) if agent else None,
        check=check,
        no_check=no_check,
        prove=prove,
        timeout=timeout,
        poll=poll,
        approve_merges=approve_merges,
        max_cost=max_cost,
        max_total_cost=max_total_cost,
        max_rework=max_rework,
        notify=notify,
        until_idle=until_idle,
        self_update_drain=self_update_drain,
    )
    ending = daemon.serve(context.set_up(queue_dir, options, settings), tell)
    print_json({"ended": ending, "counts": overview.survey(queue_dir).counts})
    raise typer.Exit(RESTART_ME if ending == "drained" else 0)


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
