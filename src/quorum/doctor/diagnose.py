"""Examines the whole set-up, with no model call and no network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from quorum.core.errors import QuorumError
from quorum.core.settings import Settings, load_settings
from quorum.core.system.threads import run_slow
from quorum.core.text import counted
from quorum.council.saved import check_saved
from quorum.doctor import machine
from quorum.doctor.checks import Check
from quorum.doctor.codex_host import examine_codex
from quorum.doctor.project import examine_project
from quorum.doctor.seats import examine, problem_of, subject_of
from quorum.sandbox import programs
from quorum.seats import roster
from quorum.seats.model import Seat
from quorum.seats.registry import adapter_for

HOSTS = ("claude", "codex")
_MORE_SEATS = (
    "Install or fix a seat above, or run `quorum setup-models --openrouter` for three vendors "
    "on one key, or `quorum setup-models --local URL` for a local server"
)


async def diagnose(named_hosts: Sequence[str], cwd: Path | None = None) -> list[Check]:
    """Run every check. A named host must have a seat. By default, installed hosts are checked."""
    try:
        settings = load_settings()
        seats = roster.configured(settings)
        check_saved(settings)
    except QuorumError as error:
        broken = Check.of(machine.MACHINE, "settings", error)
        unseen = Check("seats", "roster", "off", "not examined until the settings can be read")
        return [*await _basics(), broken, unseen]
    hosts = named_hosts or [host for host in HOSTS if programs.find(host)]
    only_host = named_hosts[0] if len(named_hosts) == 1 else None
    jobs = [_own_set_up(settings)]
    jobs += [run_slow(examine_project, cwd, settings)] if cwd else []
    jobs += [examine(seat, settings, only_host) for seat in seats]
    if "codex" in hosts and programs.find("codex"):
        jobs.append(examine_codex(roster.choose(settings, host="codex").seats))
    checks = [check for found in await anyio.gather(*jobs) for check in found]

    failed = {check.subject for check in checks if check.status == "fail"}
    ready = [seat for seat in roster.choose(settings).seats if subject_of(seat) not in failed]
    if settings.plans.enabled or settings.plans.seat:
        checks.append(_judge(settings, seats, failed))
    if not named_hosts:
        checks.append(_quorum("shell", ready, required=True))
    for host in hosts:
        others = [seat for seat in ready if seat.adapter != host]
        checks.append(_quorum(f"host {host}", others, required=bool(named_hosts)))
        if not programs.find(host):
            checks.append(_missing_host(host))
    return sorted(checks, key=_hosts_last)


def _hosts_last(check: Check) -> str:
    return check.subject if check.subject.startswith("host ") else ""


async def _basics() -> list[Check]:
    return [await run_slow(machine.check_git), await run_slow(machine.check_store)]


async def _own_set_up(settings: Settings) -> list[Check]:
    return [*await _basics(), machine.describe_settings(settings), machine.check_roots(settings)]


def _quorum(subject: str, seats: Sequence[Seat], *, required: bool) -> Check:
    names = [seat.name for seat in seats]
    detail = f"{counted(len(names), 'seat')} ready: {', '.join(names)}"
    check = Check(subject, "quorum", "ok", detail, facts={"seats": names})
    if len(names) > 1:
        return check
    check = replace(check, status="warn", remedy=_MORE_SEATS)
    if names:
        return replace(check, detail=f"{detail}; no other seat checks it", code="one_seat")
    check = replace(check, detail="no seat is ready", code="no_seats")
    return replace(check, status="fail") if required else check


def _judge(settings: Settings, seats: Sequence[Seat], failed: set[str]) -> Check:
    name = settings.plans.seat
    seat = next((seat for seat in seats if seat.name == name), None)
    if seat and subject_of(seat) not in failed and not problem_of(seat, settings):
        return Check("plans", "judge", "ok", f"{name} compares plans by their meaning")
    why = f"the seat {name} cannot be asked" if name else "no seat is the judge"
    detail = f"{why}, so plans are compared word for word"
    remedy = "Choose a judge with `quorum setup-models --judge SEAT`"
    return Check("plans", "judge", "warn", detail, remedy, "no_judge")


def _missing_host(host: str) -> Check:
    cli = adapter_for(Seat(name=host, adapter=host)).cli
    assert cli, "each host is a vendor's CLI"
    remedy = f"Unless you use its desktop app, run `npm install -g {cli.npm_package}`"
    detail = f"`{host}` is not installed"
    return Check(f"host {host}", "program", "warn", detail, remedy, "not_installed")
