"""Runs `doctor`'s checks on one seat."""

import json
import re
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from quorum.core.errors import QuorumError, SeatError
from quorum.core.settings import Settings
from quorum.doctor.checks import Check
from quorum.doctor.probe_launch import prepare_probe
from quorum.doctor.sandbox import prove_sandbox
from quorum.sandbox import programs
from quorum.sandbox.policy import real
from quorum.sandbox.supervisor import Launch
from quorum.seats import roster
from quorum.seats.cli.probe import run_instead
from quorum.seats.model import Seat
from quorum.seats.registry import adapter_for

_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")
# These values let us test the sandbox of a seat that lacks its key. No request is sent.
_KEYLESS = {"api_key_env": None, "base_url": "http://unused.invalid"}


def subject_of(seat: Seat) -> str:
    return f"seat {seat.name}"


def problem_of(seat: Seat, settings: Settings) -> SeatError | None:
    return roster.recheck([seat], settings).get(seat.name)


def setup_command(seat: Seat, flag: str) -> str:
    return f"`quorum setup-models --seat {shlex.quote(seat.name)} {flag}`"


def left_out(seat: Seat, settings: Settings, host: str | None) -> Check | None:
    """Say why runs skip this seat, if the user chose that or it is not installed."""
    off = Check(subject_of(seat), "roster", "off", "")
    if seat.disabled:
        remedy = f"To use it, run {setup_command(seat, '--enable')}"
        return replace(off, detail="disabled", remedy=remedy, code="disabled")
    if seat.adapter == host:
        return replace(off, detail="the host's own agent", code="own_adapter")
    problem = problem_of(seat, settings)
    if problem and problem.code == "local_only":
        return replace(off, detail="left out by `local_only`", code=problem.code)
    if refusal := roster.lacks_opt_in(seat, settings):
        return replace(
            Check.of(off.subject, off.name, refusal, "off"), detail=f"skipped. {refusal.cause}"
        )
    if problem and problem.code == "not_installed" and seat.name not in settings.seats:
        # A program that is there and lacks its interpreter is broken, not absent.
        cli = adapter_for(seat).cli
        broken = cli and programs.find(cli.program)
        return Check.of(off.subject, off.name, problem, "warn" if broken else "off")
    return None


async def examine(seat: Seat, settings: Settings, host: str | None) -> list[Check]:
    if absence := left_out(seat, settings, host):
        return [absence]
    subject, problem = subject_of(seat), problem_of(seat, settings)
    checks = [route_of(seat)]
    if problem and problem.code == "auth" and seat.name not in settings.seats:
        skipped = Check.of(subject, "login", problem, "warn")
        checks.append(replace(skipped, detail=f"{problem.cause}, so runs skip it"))
    elif problem:
        name = {"auth": "login", "not_installed": "program"}.get(problem.code, "settings")
        checks.append(Check.of(subject, name, problem))
    if not adapter_for(seat).invocation or (problem and problem.code == "not_installed"):
        return checks
    found = await _try_out(seat.model_copy(update=_KEYLESS) if problem else seat)
    if any(check.status == "warn" for check in checks):
        # A fault in a seat that runs skip is only a warning.
        found = [replace(each, status="warn") if each.status == "fail" else each for each in found]
    return checks + terms_of(seat) + found


def terms_of(seat: Seat) -> list[Check]:
    """Return a warning if using the seat puts the user's account at risk."""
    if not (warning := adapter_for(seat).terms_warning(seat)):
        return []
    remedy = (
        f"To avoid that, set the seat's `api_key_env`, or run {setup_command(seat, '--disable')}"
    )
    return [Check(subject_of(seat), "terms", "warn", warning, remedy, "terms")]


def route_of(seat: Seat) -> Check:
    effort = f" at {seat.effort} effort" if seat.effort else ""
    detail = f"{seat.model}{effort}; {seat.route}" if seat.model else seat.route
    facts = seat.model_dump(include={"adapter", "model", "effort", "route", "metered"})
    return Check(subject_of(seat), "route", "ok", detail, facts=facts)


async def _try_out(seat: Seat) -> list[Check]:
    subject = subject_of(seat)
    try:
        async with prepare_probe(seat) as prepared:
            try:
                tier = await prove_sandbox(seat, prepared)
            except SeatError as problem:
                return [Check.of(subject, "fence", problem)]
            version = await _version(seat, prepared.launch)
    except QuorumError as problem:
        return [Check.of(subject, "program", problem)]
    own = " and its own" if tier != "native" and adapter_for(seat).inner_sandbox else ""
    detail = f"{tier}{own}: the snapshot was read; other reads and all writes failed"
    return [*version, Check(subject, "fence", "ok", detail, facts={"tier": tier})]


async def _version(seat: Seat, launch: Launch) -> list[Check]:
    # A `command` seat's program is never started: any argument might make it do its work.
    if not (cli := adapter_for(seat).cli):
        return []
    path, tested = launch.argv[0], cli.tested_version
    package = cli.npm_package
    version = _packaged_version(Path(path), package) if package and cli.starts_slowly else None
    if not version:
        printed = await run_instead(launch, [path, "--version"])
        if printed.exit_code:
            raise SeatError(
                f"`{path} --version` fails in its sandbox: {printed.error_text(seat)}",
                remedy="If it runs by itself, add what it needs to the seat's `read_paths`; if "
                "not, install it again" + (f" with `npm install -g {package}`" if package else ""),
                code="crashed",
            )
        found = _VERSION.search(printed.stdout)
        version = found[0] if found else None
    facts: dict[str, object] = {"path": path, "version": version, "tested_version": tested}
    what = f"{cli.program} {version or 'of an unknown version'} at {path}"
    check = Check(subject_of(seat), "program", "ok", what, facts=facts)
    if not tested:
        remedy = f"Run `quorum auth-check --seat {shlex.quote(seat.name)}` before you rely on it"
        detail = f"{what}; no version of it has been tested"
    elif version != tested:
        remedy = f"If it misbehaves, run `npm install -g {package}@{tested}`"
        detail = f"{what}; the tested version is {tested}"
    else:
        return [check]
    return [replace(check, status="warn", detail=detail, remedy=remedy, code="untested")]


def _packaged_version(program: Path, package: str) -> str | None:
    for folder in real(program).parents:
        with suppress(OSError, ValueError, LookupError, TypeError):
            manifest = json.loads((folder / "package.json").read_bytes())
            if manifest["name"] == package:
                return str(manifest["version"])
    return None
