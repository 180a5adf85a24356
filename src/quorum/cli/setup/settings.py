"""The commands that write the settings."""

from typing import Annotated

import typer

from quorum.cli.setup.doctor import HostOption, only_host, show
from quorum.cli.setup.outcome import announce
from quorum.core.errors import UsageError, suggest
from quorum.core.text import one_line

Model = Annotated[str | None, typer.Option(metavar="ID", help="The model.")]


def setup_models(
    host: HostOption = None,
    seat: Annotated[str | None, typer.Option(metavar="NAME", help="The seat to change.")] = None,
    model: Model = None,
    effort: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="Such as low, medium or high.")
    ] = None,
    disabled: Annotated[
        bool | None, typer.Option("--disable/--enable", help="Leave the seat out, or take it in.")
    ] = None,
    openrouter: Annotated[
        bool, typer.Option("--openrouter", help="Add three vendors' models on one OpenRouter key.")
    ] = False,
    local: Annotated[
        str | None, typer.Option(metavar="URL", help="Add a server on this machine as a seat.")
    ] = None,
    context_tokens: Annotated[
        int | None, typer.Option(metavar="N", min=2048, help="The size of the model's context.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="SEAT", help="Let this seat judge whether plans clash.")
    ] = None,
) -> None:
    """Choose the seats and their models.

    With no option but --host, it asks. An empty --model or --effort goes back to the shipped one.
    """
    from quorum.setup import seat_settings

    host = only_host(host)
    given = {"model": model, "effort": effort and effort.lower()}
    values: dict[str, object] = {k: v.strip() or None for k, v in given.items() if v is not None}
    values |= {} if disabled is None else {"disabled": disabled}
    values |= {"context_tokens": context_tokens} if context_tokens else {}
    if openrouter and (seat or values or local):
        raise UsageError("--openrouter takes no other option", remedy="Give it by itself first")
    if judge is not None and (seat or values or local or openrouter):
        raise UsageError("--judge takes no other option", remedy="Give it by itself")
    if judge is not None:
        announce(seat_settings.choose_judge(judge))
    elif openrouter:
        announce(seat_settings.add_openrouter_council())
    elif local is not None:
        values["model"] = values.get("model") or _only_model(local)
        announce(seat_settings.add_local_seat(seat or "local", local, values))
    elif seat and values:
        announce(seat_settings.change_seat(seat, values))
    elif seat or values:
        remedy = "Give --seat with --model, --effort, --context-tokens, --disable or --enable"
        raise UsageError("That names no change to a seat", remedy=remedy)
    else:
        from quorum.cli.setup.wizard import run_wizard

        run_wizard(host)


def setup_agy(model: Model = None) -> None:
    """Set up Google's agy as the gemini seat.

    Google's terms do not allow this on a consumer plan, and Google may suspend the account. API
    keys and enterprise access are exempt.

    It checks the login and the model, and writes none of agy's own files.
    """
    import anyio

    from quorum.core.settings import load_settings
    from quorum.doctor.auth import check_access
    from quorum.doctor.seats import terms_of
    from quorum.setup import agy, seat_settings

    seat, settings = agy.candidate(load_settings())
    for terms in terms_of(seat):
        typer.echo(f"{terms.detail}.")
    access = anyio.run(check_access, seat, settings)
    show([check for check in access.checks if check.name == "login"])
    if not access.ok:
        typer.echo("Nothing was written. Run `quorum setup-agy` again once that is fixed.")
        raise typer.Exit(1)
    typer.echo(one_line(f"Its models: {', '.join(access.models)}"))
    if model and model not in access.models:
        raise UsageError(f"agy does not list {model!r}", remedy=suggest(model, access.models))
    announce(seat_settings.change_seat(seat.name, agy.entry(seat, model, access.models)))


def allow(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A project, or a folder of them.")],
) -> None:
    """Let MCP hosts have a folder reviewed."""
    from quorum.setup import roots

    announce(roots.allow(folder))


def _only_model(url: str) -> str:
    import anyio

    from quorum.setup.seat_settings import local_models

    models = anyio.run(local_models, url)
    if len(models) != 1:
        cause = f"That server has these models: {', '.join(models) or 'none'}"
        raise UsageError(one_line(cause, 500), remedy="Name one with `--model ID`")
    return models[0]
