"""The commands of a team server's operator. They need the `team` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from quorum.cli.output import print_json, say
from quorum.core.errors import UsageError

if TYPE_CHECKING:
    from quorum.team.context import Team

_PACKAGES = (
    *("aiosmtplib", "authlib", "dns", "email_validator", "fastapi", "pgvector"),
    *("prometheus_client", "psycopg", "pydantic_settings"),
)

Host = Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")]
Email = Annotated[str, typer.Argument(metavar="EMAIL", help="The person's email address.")]
Org = Annotated[str, typer.Option("--org", metavar="ORG", help="The organisation's name.")]
# These commands always print JSON, but people add the flag from habit.
AlwaysJson = Annotated[bool, typer.Option("--json", hidden=True)]


def require_extra() -> None:
    if not all(map(find_spec, _PACKAGES)):
        raise UsageError(
            "The team server needs the `team` extra",
            remedy="In a clone of Code Quorum, run `uv run --extra team quorum team ...`, or "
            "`pip install '.[team]'`",
        )


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(metavar="N", min=1, help="How many processes.")] = 1,
) -> None:
    """Run the team server. Its settings are the variables CODE_QUORUM_TEAM_*."""
    require_extra()
    from quorum.team.operation import serving

    def greet(team: "Team") -> None:
        for line in serving.greeting(team, host):
            typer.echo(line)

    serving.serve(host, port, workers, greet)


def demo(port: Port = 0) -> None:
    """Serve a board with sample data and a clash to rule on. Nothing is kept."""
    require_extra()
    from quorum.team.web import demo

    def greet(url: str, link: str) -> None:
        typer.echo(f"A board with sample data is at {url}")
        typer.echo(f"Open this one-time link, and rule on the clash: {link}")
        typer.echo("Ctrl-C stops the demo and deletes its data.")

    demo.serve(port, greet)


def add_member(
    email: Email,
    org: Org,
    role: Annotated[
        Literal["admin", "member", "viewer"] | None,
        typer.Option(
            case_sensitive=False,
            help="Default: the role they have, else admin of a new organisation, else member.",
        ),
    ] = None,
    _: AlwaysJson = False,
) -> None:
    """Add a person to an organisation. It creates what is missing, and prints a sign-in link."""
    with _team() as team:
        from quorum.team.accounts import operator

        print_json(vars(operator.add_member(team, email, org, role)))


def add_key(
    email: Email,
    org: Org,
    name: Annotated[
        str, typer.Option(metavar="TEXT", help="What it is for.")
    ] = "From the operator",
    days: Annotated[
        int | None, typer.Option(metavar="N", help="Default: it never expires.")
    ] = None,
    _: AlwaysJson = False,
) -> None:
    """Make a personal key for a member, and print it."""
    with _team() as team:
        from quorum.plans.agents.views import moment
        from quorum.team.accounts import operator

        made = operator.add_key(team, email, org, name, days)
        expires_at = made.expires_at and moment(made.expires_at)
        print_json({"key": made.key, "id": made.id, "name": made.name, "expires_at": expires_at})


def add_domain(
    domain: Annotated[str, typer.Argument(metavar="DOMAIN", help="Such as example.com.")],
    org: Org,
    role: Annotated[
        Literal["member", "viewer"], typer.Option(case_sensitive=False, help="Of those who join.")
    ] = "member",
    _: AlwaysJson = False,
) -> None:
    """Let everyone at a domain join an organisation. No proof by DNS is asked for."""
    with _team() as team:
        from quorum.team.accounts import operator

        print_json({"domain": operator.add_domain(team, domain, org, role), "role": role})


def copy_to(
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty PostgreSQL database.")],
    _: AlwaysJson = False,
) -> None:
    """Copy all the server's data to PostgreSQL. Stop the server first."""
    require_extra()
    from quorum.team.integrations.encryption import KEY_FILE
    from quorum.team.operation.moving import copy_to
    from quorum.team.settings import PREFIX, load_team_settings

    print_json({"copied": copy_to(settings := load_team_settings(), url)})
    say(f"Now set {PREFIX}DATABASE_URL to that URL. The old data was left as it is.")
    if not settings.secret_key and (file := settings.data_folder / KEY_FILE).exists():
        say(f"Also set {PREFIX}SECRET_KEY to the text of {file}, which decrypts the tokens.")


@contextmanager
def _team() -> Iterator["Team"]:
    require_extra()
    from quorum.team.context import open_team
    from quorum.team.settings import load_team_settings

    with open_team(load_team_settings()) as team:
        yield team
