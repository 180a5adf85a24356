"""The list of commands."""

from typing import Annotated

import typer

import quorum
from quorum.cli import (
    checkup,
    decisions,
    demo,
    edit_hook,
    history,
    memory,
    plans,
    post_review,
    research,
    rule,
    seat_helper,
    serve,
    setup,
    tasks,
    workflows,
)
from quorum.cli.json_command import JsonCommand

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"code-quorum {quorum.__version__}")
        raise typer.Exit


@app.callback()
def _quorum(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Independent, sandboxed opinions from other vendors' agents, merged into one matrix.

    Try `quorum demo`, then `quorum q-review` in a repository. Exit codes: 0 approved or done,
    1 changes requested, 2 bad usage, 3 internal fault, 4 incomplete.
    """


for name, command in workflows.COMMANDS.items():
    app.command(name)(command)
app.command()(history.runs)
app.command()(history.show)
app.command()(history.resume)
app.command()(history.cancel)
app.command()(decisions.resolve)
app.command("post-review")(post_review.post_review)
app.command()(research.research)
app.command()(decisions.scoreboard)
app.command()(history.prune)
app.command()(plans.plans)
app.command()(rule.rule)
app.command()(memory.memory)
app.command("edit-hook", hidden=True)(edit_hook.edit_hook)
app.command()(demo.demo)
app.command()(checkup.doctor)
app.command("auth-check")(checkup.auth_check)
app.command("setup-models")(setup.setup_models)
app.command("setup-agy")(setup.setup_agy)
app.command()(setup.allow)
app.command("install-seat-helper-launchagent")(seat_helper.install)
app.command("seat-helper-status")(seat_helper.status)
app.command("seat-helper")(seat_helper.run)
app.command("help")(serve.guide)
app.command("help-agent", hidden=True)(serve.guide)
app.command(cls=JsonCommand)(serve.serve)
app.command()(serve.status)
app.command()(serve.tail)
for name, command in tasks.COMMANDS.items():
    app.command(name, cls=JsonCommand)(command)
