"""Asks the questions of `setup-models`, and saves each answer as it is given."""

import os
from collections.abc import Callable, Sequence
from functools import partial

import anyio
import typer

from quorum.cli.output import say
from quorum.cli.setup.doctor import show
from quorum.cli.setup.outcome import announce
from quorum.core.errors import QuorumError, UsageError
from quorum.core.settings import Settings, load_settings
from quorum.core.text import one_line
from quorum.doctor.auth import check_access, offline_models
from quorum.doctor.seats import left_out
from quorum.seats import roster
from quorum.seats.api.endpoint import OPENROUTER_KEY
from quorum.seats.model import Seat
from quorum.seats.registry import adapter_for
from quorum.setup import seat_settings

_LISTED_MODELS = 30


def run_wizard(host: str | None) -> None:
    settings = load_settings()
    typer.echo("Enter keeps what is in brackets. Each answer is saved at once, and no key is.")
    for seat in roster.configured(settings):
        typer.echo()
        _go_through(seat, settings, host)
    typer.echo()
    if (
        not settings.local_only
        and not seat_settings.OPENROUTER_COUNCIL.keys() <= settings.seats.keys()
    ):
        models = ", ".join(seat_settings.OPENROUTER_COUNCIL.values())
        state = "set" if os.environ.get(OPENROUTER_KEY) else "not set"
        typer.echo(f"One key, {OPENROUTER_KEY} ({state}), pays by the call for {models}.")
        if _agrees("Add these three seats?"):
            announce(seat_settings.add_openrouter_council())
    if _agrees("Add a local server, such as Ollama, llama.cpp or vLLM?"):
        _until_accepted(_add_local)
    if settings.plans.enabled and not settings.plans.seat:
        typer.echo("Plans are compared word for word, which holds many that are compatible.")
        if _agrees("Let a seat judge them by their meaning?"):
            _until_accepted(_choose_judge)
    typer.echo("Done. `quorum doctor` checks the result.")


def _go_through(seat: Seat, settings: Settings, host: str | None) -> None:
    if absence := left_out(seat, settings, host):
        show([absence])
        if not (seat.disabled and _agrees(f"Enable {seat.name}?")):
            return
        announce(seat_settings.change_seat(seat.name, {"disabled": False}))
    access = anyio.run(check_access, seat, settings)
    show(access.checks)
    if not access.ok and _agrees(f"Disable {seat.name}?"):
        announce(seat_settings.change_seat(seat.name, {"disabled": True}))
    elif adapter_for(seat).takes_model:
        models = access.models or anyio.run(offline_models, seat)
        _until_accepted(partial(_choose_for, seat, models))


def _choose_for(seat: Seat, models: Sequence[str]) -> None:
    answers = {"model": _pick_model(models, seat.model)}
    # Only a seat that has an effort is asked for one; `--effort` serves the others.
    if seat.effort:
        answers["effort"] = _ask("Effort (low, medium, high, ...)", seat.effort).lower()
    # A shipped choice that is kept is not written, so that it follows later releases.
    if changes := {key: value for key, value in answers.items() if value != getattr(seat, key)}:
        announce(seat_settings.change_seat(seat.name, {k: v or None for k, v in changes.items()}))


def _choose_judge() -> None:
    ready = sorted(roster.choose(load_settings()).seats, key=lambda seat: seat.metered)
    announce(seat_settings.choose_judge(_ask("Which seat", ready[0].name if ready else "")))


def _add_local() -> None:
    url = _ask("Its address", "http://localhost:11434/v1")
    models = anyio.run(seat_settings.local_models, url)
    values: dict[str, object] = {"model": _pick_model(models, next(iter(models), None)) or None}
    if tokens := _ask("The context that the server gives it, in tokens (Enter if unknown)", ""):
        values["context_tokens"] = int(tokens) if tokens.isdecimal() else tokens
    announce(seat_settings.add_local_seat(_ask("A name for the seat", "local"), url, values))


def _pick_model(models: Sequence[str], current: str | None) -> str:
    numbered = {str(place): model for place, model in enumerate(models[:_LISTED_MODELS], 1)}
    for number, model in numbered.items():
        typer.echo(f"  {number:>4}  {one_line(model, 100)}")
    answer = _ask("Model (a number or an id)" if models else "Model", current or "")
    if answer.isdecimal() and answer not in numbered:
        raise UsageError(f"No model has the number {answer}", remedy="Give a listed one, or an id")
    return numbered.get(answer, answer)


def _until_accepted(step: Callable[[], None]) -> None:
    while True:
        try:
            return step()
        except _NoInput:
            raise
        except QuorumError as error:
            say(str(error))
        if not _agrees("Try again?"):
            return None


class _NoInput(UsageError):
    pass


def _ask(question: str, default: str) -> str:
    try:
        answer = input(one_line(f"{question} [{default}]:" if default else f"{question}:") + " ")
    except EOFError:
        typer.echo()
        raise _NoInput(
            "The input ended; the answers so far are saved",
            remedy="In a script, use `quorum setup-models --seat NAME --model ID`",
        ) from None
    return answer.strip() or default


def _agrees(question: str) -> bool:
    while (answer := _ask(f"{question} y/n", "n").lower()) not in ("y", "yes", "n", "no"):
        typer.echo("Answer y or n.")
    return answer.startswith("y")
