"""`quorum hook` has git start a review before each push or after each commit."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from quorum.cli.council.exit_code import AllowIncomplete, ExitRule, FailOn, exit_rule
from quorum.cli.council.flags import Profile
from quorum.cli.output import Cwd, Destination, Quiet, project_folder, say
from quorum.core.errors import QuorumError, UsageError, suggest

_HOOKS = ("pre-push", "post-commit")
Hook = Annotated[str, typer.Argument(metavar="|".join(_HOOKS), help="Which of git's hooks.")]

commands = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Have git start a review before each push or after a commit.",
)


@commands.command()
def install(
    hook: Hook,
    cwd: Cwd = Path(),
    profile: Profile = None,
    fail_on: FailOn = None,
    allow_incomplete: AllowIncomplete = False,
    quiet: Quiet = False,
) -> None:
    """Install a hook in this repository. A hook that is already there runs first."""
    from quorum.core.settings import load_settings
    from quorum.council import service
    from quorum.setup import git_hooks

    folder, rule = project_folder(cwd), exit_rule(fail_on, allow_incomplete)
    if _known(hook) == "post-commit" and rule != ExitRule():
        raise UsageError(
            "post-commit reviews in the background, so it has no exit code to change",
            remedy="Give those flags to `quorum wait last`",
        )
    # A wrong profile is better refused now than at the next push.
    service.choose_options(load_settings(), profile=profile, workflow="review", cwd=folder)
    words = [os.path.abspath(sys.argv[0]), "hook", "run", hook]
    words += [f"--profile={profile}"] if profile else []
    words += [f"--fail-on={rule.fail_on}"] if rule.fail_on else []
    words += ["--allow-incomplete"] * allow_incomplete + ["--quiet"] * quiet
    for line in git_hooks.install(folder, hook, shlex.join([*words, "--"])):
        typer.echo(line)


@commands.command()
def remove(hook: Hook, cwd: Cwd = Path()) -> None:
    """Remove a hook, and leave what was there before."""
    from quorum.setup import git_hooks

    for line in git_hooks.remove(project_folder(cwd), _known(hook)):
        typer.echo(line)


@commands.command()
def run(
    hook: Hook,
    from_git: Annotated[
        list[str] | None, typer.Argument(metavar="ARGS", help="Git's arguments.")
    ] = None,
    profile: Profile = None,
    fail_on: FailOn = None,
    allow_incomplete: AllowIncomplete = False,
    quiet: Quiet = False,
) -> None:
    """Do a hook's work. The installed hook calls this, and so can a hook manager."""
    from quorum.cli.council.foreground import run_in_background, run_in_foreground
    from quorum.core.settings import load_settings
    from quorum.council import service
    from quorum.git import hook_input
    from quorum.git.client import Git
    from quorum.plans.local.guidance import guidance

    folder, settings = project_folder(Path()), load_settings()
    rule, target = exit_rule(fail_on, allow_incomplete), Destination(quiet=quiet, terse=True)

    def start(subject: str, *, publishes: bool = False, fork: str | None = None) -> service.OpenRun:
        options = service.choose_options(
            settings,
            profile=profile,
            workflow="review",
            cwd=folder,
            subject=subject,
            publishes=publishes,
            fork=fork,
        )
        return service.start(options, settings, guidance)

    if _known(hook) == "post-commit":
        if commit := hook_input.new_commit(Git(folder)):
            run_in_background(start(commit), target)
        return
    listing = "" if sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())
    stopped = "The push is stopped. `git push --no-verify` skips the review."
    for push in hook_input.pushes(Git(folder), from_git[0] if from_git else None, listing):
        try:
            service.wait_for_reviews_of(Git(folder), push.range, say)
            opened = start(push.range, publishes=True, fork=push.fork)
        except QuorumError:
            say(stopped)
            raise
        if code := run_in_foreground(opened, target, rule):
            say(stopped)
            raise typer.Exit(code)


def _known(hook: str) -> str:
    if hook not in _HOOKS:
        raise UsageError(f"Code Quorum has no hook {hook!r}", remedy=suggest(hook, _HOOKS))
    return hook
