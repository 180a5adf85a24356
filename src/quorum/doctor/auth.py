"""Checks each seat's login or key, without a prompt and at no cost."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import anyio

from quorum.core.errors import QuorumError, UsageError
from quorum.core.settings import Settings
from quorum.doctor.checks import Check
from quorum.doctor.probe_launch import prepare_probe
from quorum.doctor.seats import left_out, problem_of, route_of, setup_command, subject_of
from quorum.seats import roster
from quorum.seats.cli.probe import AccessCheck, run_instead
from quorum.seats.model import Seat
from quorum.seats.registry import adapter_for


@dataclass(frozen=True)
class SeatAccess:
    checks: list[Check]
    models: list[str] = field(default_factory=list)
    """These are the models that the account or server offers, if the check lists them."""

    @property
    def ok(self) -> bool:
        return all(check.status != "fail" for check in self.checks)


async def check_seats(settings: Settings, names: list[str], host: str | None) -> list[Check]:
    """Check the named seats, even disabled ones, or else all that a run would consider."""

    async def check(seat: Seat) -> list[Check]:
        absence = None if names else left_out(seat, settings, host)
        return [absence] if absence else (await check_access(seat, settings)).checks

    seats = roster.configured(settings)
    if names:
        seats = roster.choose(settings, agents=names).seats
        if own := next((seat for seat in seats if seat.adapter == host), None):
            raise UsageError(
                f"The seat {own.name} runs {host}, the host itself, which never asks it",
                remedy="Leave out `--host` to check it for the shell and the other host",
                code="own_adapter",
            )
    checks = [each for found in await anyio.amap(check, seats) for each in found]
    if not any(check.name == "login" for check in checks):
        remedy = "Run `quorum setup-models` to get one"
        checks.append(Check("seats", "roster", "fail", "there is no seat", remedy, "no_seats"))
    return checks


async def check_access(seat: Seat, settings: Settings) -> SeatAccess:
    subject, route = subject_of(seat), route_of(seat)
    try:
        if problem := problem_of(seat, settings):
            raise problem
        proof = await _prove(seat)
    except QuorumError as error:
        return SeatAccess([route, Check.of(subject, "login", error)])
    facts: dict[str, object] = {"proved": proof.proved, "unproved": proof.unproved}
    detail = f"{proof.proved}. Not proved: {proof.unproved}"
    checks = [route, Check(subject, "login", "ok", detail, facts=facts)]
    # This is only a warning, because llama.cpp accepts any model name.
    if proof.models is not None and not _is_listed(seat.model, proof.models):
        listed = ", ".join(proof.models[:8]) or "it has none"
        detail = f"`{seat.model}` is not among its models: {listed}"
        remedy = f"Run {setup_command(seat, '--model ID')}"
        checks.append(Check(subject, "model", "warn", detail, remedy, "model"))
    return SeatAccess(checks, list(proof.models or ()))


def _is_listed(model: str | None, models: Sequence[str]) -> bool:
    return model in models or f"{model}:latest" in models


async def offline_models(seat: Seat) -> list[str]:
    """Return the models that the program knows. The account may not offer all of them."""
    if list_models := adapter_for(seat).list_models:
        with suppress(QuorumError):
            async with prepare_probe(seat) as prepared:
                return list(await list_models(prepared.launch))
    return []


async def _prove(seat: Seat) -> AccessCheck:
    adapter = adapter_for(seat)
    if adapter.prove_access:
        return await adapter.prove_access(seat)
    if not adapter.invocation:
        return AccessCheck("Its settings are valid", "anything of its login")
    async with prepare_probe(seat) as prepared:
        # Some checks start no program, and a seat with no sandbox must not pass.
        await run_instead(prepared.launch, ["/bin/sh", "-c", ":"])
        if adapter.prove_login:
            return await adapter.prove_login(seat, prepared.launch)
    unset = [name for name in seat.env if name not in os.environ]
    found = f"Its sandbox starts, but {unset[0]} is not set" if unset else "Its sandbox starts"
    return AccessCheck(found, "anything of its login, since its program was not run")
