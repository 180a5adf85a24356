"""The list of commands."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import quorum
from quorum.cli import demo, research
from quorum.cli.council import decisions, history, hooks, post_review, workflows
from quorum.cli.pipeline import serve, tasks
from quorum.cli.pipeline.json_command import JsonCommand
from quorum.cli.plans import board, edit_hook, memory, rule
from quorum.cli.setup import doctor, seat_helper, settings
from quorum.cli.team import commands as team


class _Sections(TyperGroup):
    """List the commands under headings, which Typer does only with its slower rich help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str | None, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            if isinstance(command, TyperCommand | TyperGroup) and not command.hidden:
                line = name, command.get_short_help_str(limit=200)
                sections.setdefault(command.rich_help_panel, []).append(line)
        for title, lines in sections.items():
            with formatter.section(title):
                formatter.write_dl(lines, col_max=18)


app = typer.Typer(
    cls=_Sections,
    no_args_is_help=True,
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


def run() -> None:
    """Run the command line. Only a command that it names has its options read, which is slow."""
    # The shell's completion passes its words in variables.
    if "_QUORUM_COMPLETE" not in os.environ:
        for command in app.registered_commands:
            if command.name not in sys.argv:
                command.help = command.help or inspect.getdoc(command.callback)
                command.callback = _only_listed
    app(prog_name="quorum")


def _only_listed() -> None:
    raise AssertionError("A command ran that the command line does not name")


def _section(title: str, commands: Mapping[str, Callable[..., None]], **settings: Any) -> None:
    for name, command in commands.items():
        app.command(name, rich_help_panel=title, **settings)(command)


_section("Ask the council", workflows.COMMANDS | {"research": research.research, "demo": demo.demo})
_section(
    "Runs",
    {
        "runs": history.runs,
        "show": history.show,
        "wait": history.wait,
        "resume": history.resume,
        "cancel": history.cancel,
        "resolve": decisions.resolve,
        "reveal": history.reveal,
        "post-review": post_review.post_review,
        "scoreboard": decisions.scoreboard,
        "prune": history.prune,
    },
)
_section(
    "Set-up",
    {
        "doctor": doctor.doctor,
        "auth-check": doctor.auth_check,
        "setup-models": settings.setup_models,
        "setup-agy": settings.setup_agy,
        "allow": settings.allow,
    },
)
app.add_typer(hooks.commands, name="hook", rich_help_panel="Set-up")
_section(
    "Seat helper, for a host whose sandbox blocks ours",
    {
        "install-seat-helper-launchagent": seat_helper.install,
        "seat-helper-status": seat_helper.status,
        "seat-helper": seat_helper.run,
    },
)
_section("Plans (optional)", {"plans": board.plans, "rule": rule.rule, "memory": memory.memory})
app.add_typer(team.commands, name="team", rich_help_panel="Plans (optional)")
_PIPELINE = "Task pipeline (optional)"
_section(_PIPELINE, {"help": serve.guide, "status": serve.status, "tail": serve.tail})
_section(_PIPELINE, {"serve": serve.serve} | tasks.COMMANDS, cls=JsonCommand)
app.command("edit-hook", hidden=True)(edit_hook.edit_hook)
app.command("help-agent", hidden=True)(serve.guide)
