"""The commands that examine the set-up, and how their findings are shown."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.output import AsJson, Cwd, print_json, project_folder
from quorum.core.errors import UsageError, suggest
from quorum.core.text import counted, one_line

if TYPE_CHECKING:
    from quorum.doctor.checks import Check

HostOption = Annotated[
    str | None,
    typer.Option(metavar="claude|codex|both", help="The agent that will ask the council."),
]

_HOSTS = {"claude": ["claude"], "codex": ["codex"], "both": ["claude", "codex"]}
_COLOURS = {"ok": "green", "off": "bright_black", "warn": "yellow", "fail": "red"}
_INDENT = " " * 18


def doctor(host: HostOption = None, as_json: AsJson = False, cwd: Cwd = Path()) -> None:
    """Check the set-up, and prove each sandbox.

    No model is called and the network is not used. Exits 1 if a check fails.
    """
    import anyio

    from quorum.doctor.diagnose import diagnose

    checks = anyio.run(diagnose, hosts_named(host), project_folder(cwd)) + _teams()
    _conclude(checks, as_json, "`quorum auth-check` tests logins.")


def _teams() -> list["Check"]:
    from quorum.doctor.checks import Check
    from quorum.plans.local.membership import memberships

    try:
        joined = memberships().values()
    except UsageError as error:
        return [Check.of("teams", "joined", error)]
    return [Check("teams", "joined", "ok", f"{each.repository} at {each.url}") for each in joined]


def auth_check(
    seat: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable; default: every enabled seat."),
    ] = None,
    host: HostOption = None,
    as_json: AsJson = False,
) -> None:
    """Check logins and keys, at no cost.

    No prompt is sent. Exits 1 if a seat fails, or if there is none.
    """
    import anyio

    from quorum.core.settings import load_settings
    from quorum.doctor.auth import check_seats

    checks = anyio.run(check_seats, load_settings(), seat or [], only_host(host))
    _conclude(checks, as_json, "No prompt was sent.")


def hosts_named(host: str | None) -> list[str]:
    if host is None:
        return []
    if host.lower() not in _HOSTS:
        raise UsageError(f"There is no host {host!r}", remedy=suggest(host, _HOSTS))
    return _HOSTS[host.lower()]


def only_host(host: str | None) -> str | None:
    """Return the host whose own seat is skipped. With both hosts, no seat is skipped."""
    named = hosts_named(host)
    return named[0] if len(named) == 1 else None


def show(checks: Sequence["Check"]) -> None:
    for subject, its_checks in groupby(checks, key=lambda check: check.subject):
        typer.echo(_styled(one_line(subject), None))
        for check in its_checks:
            label = "FAIL" if check.status == "fail" else check.status
            status = _styled(f"{label:<4}", _COLOURS[check.status])
            typer.echo(f"  {status}  {check.name:<8}  {_fitted(check.detail)}")
            if check.remedy:
                typer.echo(f"{_INDENT}{_fitted(f'-> {check.remedy}')}")


def _conclude(checks: Sequence["Check"], as_json: bool, hint: str) -> None:
    failures, warnings = ([c for c in checks if c.status == each] for each in ("fail", "warn"))
    if as_json:
        print_json({"schema": 1, "ok": not failures, "checks": list(map(asdict, checks))})
    else:
        show(checks)
        tally = f"{counted(len(failures), 'failure')}, {counted(len(warnings), 'warning')}"
        typer.echo(f"\nNot ready: {tally}." if failures else f"\nReady: {tally}. {hint}")
    raise typer.Exit(1 if failures else 0)


def _styled(text: str, colour: str | None) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return typer.style(text, fg=colour) if colour else typer.style(text, bold=True)


def _fitted(text: str) -> str:
    """Return one line for a pipe. Wrap it for a terminal, but never inside a command."""
    home = re.escape(f"{Path.home()}/")
    text = re.sub(rf"(?<![^\s`(]){home}", "~/", one_line(text))
    if not sys.stdout.isatty():
        return text
    width, lines = shutil.get_terminal_size().columns - len(_INDENT), [""]
    for word in re.findall(r"(?:`[^`]*`|\S)+", text):
        if lines[-1] and len(lines[-1]) + len(word) >= width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return f"\n{_INDENT}".join(lines)
