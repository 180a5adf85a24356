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
from quorum.cli.council import decisions, eval, fix, history, hooks, post_review, workflows
from quorum.cli.pipeline import serve, tasks
from quorum.cli.pipeline.json_command import JsonCommand
from quorum.cli.plans import board, edit_hook, memory, rule
from quorum.cli.setup import ci, doctor, seat_helper, settings
from quorum.cli.team import commands as team

_SUMMARY = """\
Independent, sandboxed opinions from other vendors' agents, in one matrix.
Try `quorum demo`, then `quorum q-review` in a repository.
"""
_EXIT_CODES = "Exit codes: 0 approved, 1 changes requested, 2 usage, 3 fault, 4 incomplete"
_OPTIONAL_PARTS = [
    ("Plans", "Agents agree before they edit. See `quorum plans --help`."),
    ("Team server", "A team shares one board of plans. See `quorum team --help`."),
    ("Pipeline", "Tasks are done, reviewed and merged. See `quorum help`."),
    ("Seat helper", "For a sandboxed host. See `quorum seat-helper --help`."),
]


class _OneScreen(TyperGroup):
    """Lists the commands that have a heading. Each optional part lists its own."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            if isinstance(command, TyperCommand | TyperGroup) and command.rich_help_panel:
                line = name, command.get_short_help_str(limit=200)
                sections.setdefault(command.rich_help_panel, []).append(line)
        self.format_usage(ctx, formatter)
        formatter.write(f"\n{_SUMMARY}")
        for title, lines in (sections | {"Optional parts": _OPTIONAL_PARTS}).items():
            with formatter.section(title):
                formatter.write_dl(lines)
        options = ", ".join(max(option.opts, key=len) for option in self.get_params(ctx))
        formatter.write(f"\nOptions: {options}\n{_EXIT_CODES}\n")


app = typer.Typer(
    cls=_OneScreen,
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
    """Take the options that belong to no command."""


def run() -> None:
    """Run the command line. Only a command that it names has its options read, which is slow."""
    if named := [command for command in app.registered_commands if [command.name] == sys.argv[1:2]]:
        app.registered_commands, app.registered_groups = named, []
    # The shell's completion passes its words in variables.
    elif "_QUORUM_COMPLETE" not in os.environ:
        for command in app.registered_commands:
            if command.name not in sys.argv:
                command.help = command.help or inspect.getdoc(command.callback)
                command.callback = _only_listed
    app(prog_name="quorum")


def _only_listed() -> None:
    raise AssertionError("A command ran that the command line does not name")


def _section(title: str, commands: Mapping[str, Callable[..., None]]) -> None:
    for name, command in commands.items():
        app.command(name, rich_help_panel=title)(command)


def _optional_part(commands: Mapping[str, Callable[..., None]]) -> None:
    """Add commands that the main help leaves out. The help of each names the others."""
    for name, command in commands.items():
        # A paragraph that starts with \b is not wrapped, so no name is broken at a hyphen.
        others = "".join(f"\n  quorum {other}" for other in commands if other != name)
        app.command(name, epilog=f"\b\nSee also:{others}")(command)


_section("Ask the council", workflows.COMMANDS | {"research": research.research, "demo": demo.demo})
_section(
    "Runs",
    {
        "runs": history.runs,
        "show": history.show,
        "fix": fix.fix,
        "wait": history.wait,
        "resume": history.resume,
        "cancel": history.cancel,
        "resolve": decisions.resolve,
        "reveal": history.reveal,
        "post-review": post_review.post_review,
        "scoreboard": decisions.scoreboard,
        "eval": eval.evaluate,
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
app.add_typer(ci.commands, name="ci", rich_help_panel="Set-up")
_optional_part(
    {
        "seat-helper": seat_helper.run,
        "install-seat-helper-launchagent": seat_helper.install,
        "seat-helper-status": seat_helper.status,
    }
)
_optional_part({"plans": board.plans, "rule": rule.rule, "memory": memory.memory})
app.add_typer(team.commands, name="team")
app.command("help")(serve.guide)
app.command("status")(serve.status)
app.command("tail")(serve.tail)
for _name, _command in ({"serve": serve.serve} | tasks.COMMANDS).items():
    app.command(_name, cls=JsonCommand)(_command)
app.command("edit-hook", hidden=True)(edit_hook.edit_hook)
