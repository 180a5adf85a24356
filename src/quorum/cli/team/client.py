"""`quorum team join` and `leave`. They work without the `team` extra."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from quorum.cli.output import AsJson, Cwd, print_json, project_folder, say
from quorum.core.errors import UsageError

_KEY_VARIABLE = "CODE_QUORUM_TEAM_KEY"
_SHOWN = {"url", "org", "repository"}


def join(
    url: Annotated[str, typer.Argument(metavar="URL", help="The address of the team's server.")],
    remote: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The team's remote. Default: upstream, or else origin."),
    ] = None,
    allow_http: Annotated[
        bool, typer.Option("--allow-http", help="Accept another machine's address without TLS.")
    ] = False,
    cwd: Cwd = Path(),
    as_json: AsJson = False,
) -> None:
    """Use a team's board for this repository. The key is CODE_QUORUM_TEAM_KEY, or is asked for."""
    from quorum.core.masking import safe_line
    from quorum.core.settings import load_settings
    from quorum.plans.local import joining
    from quorum.plans.local.checkout import repository

    project, settings = repository(project_folder(cwd)), load_settings()
    address = joining.server_address(url, allow_http=allow_http)
    name = joining.chosen_repository(project, remote)
    joined, account, replaced = joining.join(project, settings, address, _key(address), name)
    page = joining.team_client(joined, settings).page_url()
    for old in replaced:
        is_same_board = (old.url, old.org, old.repository) == (address, joined.org, name)
        what = "key for the board" if is_same_board else "board"
        say(
            f"This replaces the {what} of {safe_line(old.org)} at {old.url}, in every clone of "
            f"{old.repository} on this machine."
        )
    if as_json:
        place = {"url": address, "repository": name, "board_url": page}
        before = [old.model_dump(include=_SHOWN) for old in replaced]
        print_json(place | account.model_dump() | {"replaced": before})
        return
    who = safe_line(f"{account.organisation}, as {account.email}")
    typer.echo(f"{name} now uses the board of {who}:\n{page}")
    if account.role == "viewer":
        say("A viewer's agents can only read, so the edit hook will refuse their edits here.")
    say("Restart Claude Code or Codex, so that it offers the plan tools.")


def leave(cwd: Cwd = Path(), as_json: AsJson = False) -> None:
    """Stop using a team's board here, and forget the key."""
    from quorum.plans.local import membership
    from quorum.plans.local.checkout import repository

    if joined := membership.joined(repository(project_folder(cwd))):
        membership.forget(joined)
    if as_json:
        print_json({"left": joined and joined.model_dump(include=_SHOWN)})
    elif joined:
        typer.echo(f"{joined.repository} no longer uses the board at {joined.url}.")
        say(f"Your plans stay on that board. You can revoke the key at {joined.url}/settings.")
    else:
        typer.echo("This repository has not joined a team.")


def _key(address: str) -> str:
    key = os.environ.get(_KEY_VARIABLE, "").strip()
    if not key and sys.stdin.isatty():
        key = typer.prompt(f"Your key, from {address}/settings", hide_input=True, err=True)
    elif not key:
        key = sys.stdin.buffer.readline(1000).decode(errors="replace")
    # Another service's secret, pasted by mistake, is not sent anywhere.
    if found := re.fullmatch(r"""\W*(?:Bearer\s+)?(cqk_[\w-]+)\W*""", key, re.ASCII):
        return found[1]
    raise UsageError(
        "That is not a personal key, which starts with cqk_" if key.strip() else "No key was given",
        remedy=f"Make one at {address}/settings, and type it at the prompt or set {_KEY_VARIABLE}",
    )
