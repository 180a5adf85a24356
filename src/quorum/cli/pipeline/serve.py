"""The commands that start the pipeline's daemon and show people what it is doing."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from quorum.cli.output import AsJson, Cwd, print_json, say
from quorum.cli.pipeline.tasks import Agent, Limit, queue_of
from quorum.core.text import for_a_log

RESTART_ME = 75

_STYLES = {
    "heading": "bold",
    "remark": "dim",
    "done": "green",
    "parked": "yellow",
    "failed": "red",
    **dict.fromkeys(("working", "rework", "in-review", "merging"), "cyan"),
}
_GUIDE = """\
The pipeline: file tasks, and come back to work that a council has reviewed and that is merged.

  open -> working -> in-review -> merging -> done      parked (resumable), failed, cancelled
                        |   ^
                        rework

File   quorum task-create --created-by me --title "Fix mean" --body-file ~/task.md
           [--priority N] [--depends-on ID] [--labels '["complexity:1"]'] [--review-pr N]
Run    quorum serve --repo-dir . --check "make test" [--worker claude] [--until-idle]
           With --repo OWNER/NAME it merges pull requests on GitHub; without, local branches.
Watch  quorum status          quorum log --refs task#1       quorum tail --agent task-1 --follow
       quorum task-list --brief [--status parked]            quorum task-get --task-id 1
Steer  quorum task-retry | task-cancel | task-close --task-id 1
Talk   quorum post --agent me --kind info --body-stdin       quorum read --agent me

A worker writes only its own worktree, and hands in by exiting or with `quorum submit`. The daemon
commits, checks, has the council review that commit, sends blocking findings back, and merges.

All but status, help and tail print JSON, with errors on stderr. Each takes --cwd.
Exit codes: 0 done, 1 refused, 2 bad usage or input, 3 internal fault, 75 restart me.
"""


def _seconds(seconds: float) -> float:
    if not 0 < seconds < math.inf:
        raise typer.BadParameter("give more than 0 seconds")
    return seconds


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
        int, typer.Option(metavar="N", min=1, max=64, help="Run this many tasks at once.")
    ] = 4,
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
    timeout: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", callback=_seconds, help="Limit each turn or check to this time."
        ),
    ] = 3600,
    poll: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", callback=_seconds, help="Wait this long between requests to GitHub."
        ),
    ] = 5,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Exit when no task can go on without a person.")
    ] = False,
    self_update_drain: Annotated[
        bool, typer.Option("--self-update-drain", help="Finish and exit 75 once the base moves.")
    ] = False,
) -> None:
    """Run the daemon that has the tasks done, reviewed and merged."""
    from quorum.core.settings import load_settings
    from quorum.pipeline import context, daemon, overview

    def tell(news: str) -> None:
        # The work goes on even if the reader of this output has closed it.
        with suppress(OSError):
            say(f"{time.strftime('%H:%M:%S')} {news}")

    queue_dir = queue_of(repo_dir)
    queue_dir.require_vacant()
    options = context.ServeOptions(
        repo=repo,
        base=base,
        worktree_base=worktree_base,
        cap=cap,
        worker=worker,
        agents=tuple(agent or ()),
        check=check,
        timeout=timeout,
        poll=poll,
        until_idle=until_idle,
        self_update_drain=self_update_drain,
    )
    ending = daemon.serve(context.set_up(queue_dir, options, load_settings()), tell)
    print_json({"ended": ending, "counts": overview.survey(queue_dir).counts})
    raise typer.Exit(RESTART_ME if ending == "drained" else 0)


def status(as_json: AsJson = False, cwd: Cwd = Path()) -> None:
    """Show the daemon and the task queue."""
    from quorum.pipeline import overview

    seen = overview.survey(queue_of(cwd))
    if as_json:
        print_json(seen.shown())
        return
    from rich.console import Console

    console = Console(highlight=False)
    for line, kind in overview.render(seen, console.width):
        console.out(for_a_log(line), style=_STYLES.get(kind or ""))


def tail(
    agent: Agent,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until Ctrl-C.")] = False,
    limit: Limit = 100,
    cwd: Cwd = Path(),
) -> None:
    """Print a worker's output. Name the agent, its seat, or task-N."""
    from quorum.pipeline.workers import log

    for text in log.tail(queue_of(cwd), agent, limit, follow=follow):
        typer.echo(for_a_log(text), nl=False)


def guide(cwd: Cwd = Path()) -> None:
    """Explain the task pipeline on one screen."""
    typer.echo(_GUIDE, nl=False)
