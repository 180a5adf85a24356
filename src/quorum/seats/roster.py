"""Decides which seats are asked, with which model, and which of them cannot be used."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import get_args

from quorum.core.errors import SeatError, UsageError, suggest
from quorum.core.settings import Effort, SeatSettings, Settings, settings_path
from quorum.core.text import one_line
from quorum.seats.api.endpoint import OPENROUTER_KEY
from quorum.seats.model import Roster, Seat
from quorum.seats.redaction import with_credentials
from quorum.seats.registry import ADAPTERS, BUILT_IN_SEATS, adapter_for
from quorum.seats.workers import is_worker

# These are the keys among the variables that plugin/codex.mcp.json asks Codex to forward.
FORWARDED_KEYS = frozenset(
    (
        *("OPENROUTER_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY"),
        *("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        *("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
        *("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_API_KEY"),
        *("CODE_QUORUM_KEY_1", "CODE_QUORUM_KEY_2", "CODE_QUORUM_KEY_3"),
    )
)

_OPENROUTER = "openrouter/"
_SPOT_SEAT = re.compile(r"openrouter/[\w.~-]+/[\w.:@+/-]+", re.ASCII)
_SEAT_NAME = re.compile(r"\w[\w.+/:@ -]{0,79}")
_LOCAL_SEAT = 'a seat with adapter = "api" and a `base_url` on localhost'


def choose(
    settings: Settings,
    *,
    agents: Sequence[str] = (),
    models: Mapping[str, str] = {},
    host: str | None = None,
    worker: str | None = None,
) -> Roster:
    """Return the seats named in `agents`, or else the default ones. The roster may be empty.

    `worker` names the seat that a pipeline is about to work with.
    """
    entries = _entries(settings)
    asked = list(dict.fromkeys(name.strip().lower() for name in agents))
    for name in asked:
        if name not in entries:
            entries[name] = _spot_entry(name, entries)
    chosen_models = _chosen_models(models, entries)
    roster = Roster([])
    for name in asked or entries:
        seat = _seat(name, entries[name], chosen_models.get(name))
        if asked:
            _require_allowed(seat, settings, host)
            _add(roster, seat, lacks_opt_in(seat, settings) or _problem(seat, host=host))
        elif not seat.disabled:
            _consider(roster, seat, settings, host, worker)
    if settings.local_only and not asked:
        roster.notes.append("`local_only` is set, so only `api` seats on this machine are asked.")
    for name in sorted(chosen_models.keys() - {seat.name for seat in roster.seats}):
        roster.notes.append(f"A model was given for {name}, which is not asked in this run.")
    return roster


def configured(settings: Settings) -> list[Seat]:
    """Return every built-in and configured seat, including disabled ones."""
    return [_seat(name, entry) for name, entry in _entries(settings).items()]


def recheck(seats: Sequence[Seat], settings: Settings) -> dict[str, SeatError]:
    """Return the problem of each seat in a stored roster that cannot be asked now."""
    seats = [with_credentials(seat, settings) for seat in seats]
    problems = {
        seat.name: _problem(seat, local_only=settings.local_only) or lacks_opt_in(seat, settings)
        for seat in seats
    }
    return {name: problem for name, problem in problems.items() if problem}


def no_seats(roster: Roster) -> UsageError:
    return UsageError(
        " ".join(["There is no seat to ask.", *roster.notes]),
        remedy="Install and log in to another vendor's CLI (`npm install -g @openai/codex` or "
        "`npm install -g @anthropic-ai/claude-code`); or set the one key "
        f"{OPENROUTER_KEY} and add `--agent openrouter/deepseek/deepseek-v4-flash`; or, for a "
        f"local model, add {_LOCAL_SEAT} to {settings_path()}. `quorum demo` needs no account",
        code="no_seats",
    )


def off_machine(seat: Seat) -> SeatError | None:
    """Return the error for a seat that `local_only` forbids, or None."""
    if adapter_for(seat).is_local(seat):
        return None
    return SeatError(
        f"`local_only` is set, and {seat.name} is not an `api` seat on this machine",
        remedy=f"Ask {_LOCAL_SEAT}, or turn `local_only` off in {settings_path()}",
        code="local_only",
    )


def lacks_opt_in(seat: Seat, settings: Settings) -> SeatError | None:
    """Return the reason not to run an installed seat that puts an account at risk, or None."""
    adapter = adapter_for(seat)
    warning = adapter.terms_warning(seat)
    if not warning:
        return None
    # A stored run's seat may differ from today's entry, which then is no opt-in for it.
    entry = settings.seats.get(seat.name)
    if entry and not entry.disabled:
        now = _seat(seat.name, entry)
        if adapter_for(now).terms_warning(now):
            return None
    if (problem := _problem(seat)) and problem.code == "not_installed":
        return None
    return SeatError(warning, remedy=adapter.opt_in, code="opt_in")


def _consider(
    roster: Roster, seat: Seat, settings: Settings, host: str | None, worker: str | None
) -> None:
    """Add a seat to the default roster, or skip it."""
    has_entry = seat.name in settings.seats
    if settings.local_only and not adapter_for(seat).is_local(seat):
        return
    if seat.adapter == host:
        roster.notes.append(f"{seat.name} is skipped: it is the host's own agent.")
        return
    if is_worker(seat, settings, worker):
        roster.notes.append(f"{seat.name} is skipped: it is a worker, and reviews only when named.")
        return
    if refusal := lacks_opt_in(seat, settings):
        roster.notes.append(f"{seat.name} is skipped: {refusal}")
        return
    problem = _problem(seat, host=host)
    if has_entry or problem is None or problem.code not in ("not_installed", "auth"):
        _add(roster, seat, problem)
    elif problem.code == "auth":
        roster.notes.append(f"{seat.name} is skipped: {problem}")
    elif seat.name == "gemini" and _has_gemini_cli(seat):
        roster.notes.append(
            "gemini is skipped: `agy` is not installed, and the `gemini` CLI bills an API key. "
            'To choose that, set backend = "gemini-cli" under [seats.gemini] in models.toml.'
        )


def _add(roster: Roster, seat: Seat, problem: SeatError | None) -> None:
    roster.seats.append(seat)
    if problem:
        roster.unusable[seat.name] = problem


def _has_gemini_cli(seat: Seat) -> bool:
    problem = _problem(seat.model_copy(update={"backend": "gemini-cli"}))
    return problem is None or problem.code != "not_installed"


def _require_allowed(seat: Seat, settings: Settings, host: str | None) -> None:
    if seat.adapter == host:
        raise UsageError(
            f"The seat {seat.name} runs {host}, the host itself, so it is no second opinion",
            remedy="Ask other seats; your own answer joins theirs through `q_await`",
            code="own_adapter",
        )
    if settings.local_only and (refusal := off_machine(seat)):
        raise UsageError(refusal.cause, remedy=refusal.remedy, code=refusal.code)


def _problem(seat: Seat, *, local_only: bool = False, host: str | None = None) -> SeatError | None:
    if local_only and (refusal := off_machine(seat)):
        return refusal
    if seat.withheld:
        return SeatError(
            f"Its credentials are not stored, and {settings_path()} no longer has the seat "
            f"{seat.name} at the address that this run used",
            remedy="Put that entry back and resume the run, or start a new one",
            code="auth",
        )
    if host == "codex" and (refusal := _held_back_by_codex(seat)):
        return refusal
    try:
        effort = _override(seat.name, "EFFORT").lower()
        if effort and effort not in get_args(Effort):
            raise SeatError(
                f"{variable_for(seat.name, 'EFFORT')} cannot be {one_line(effort, 40)!r}",
                remedy=suggest(effort, get_args(Effort)),
                code="unsupported",
            )
        adapter_for(seat).check(seat)
    except SeatError as problem:
        return problem
    return None


def _held_back_by_codex(seat: Seat) -> SeatError | None:
    """Explain a key that the user may well have set, but that Codex keeps from the server."""
    name = seat.api_key_env
    if not name or name in os.environ or name in FORWARDED_KEYS:
        return None
    return SeatError(
        f"Codex holds back {name}, since it forwards only the variables that the plugin lists",
        remedy="Put the key in CODE_QUORUM_KEY_1, _2 or _3, name that variable in the seat's "
        "`api_key_env`, and restart Codex",
        code="auth",
    )


def _entries(settings: Settings) -> dict[str, SeatSettings]:
    for name, entry in settings.seats.items():
        if error := _entry_error(name, entry):
            cause = f"{settings_path()}: [seats.{one_line(name, 80)}] {error[0]}"
            raise UsageError(cause, remedy=error[1], code="settings")
    return {name: SeatSettings() for name in BUILT_IN_SEATS} | settings.seats


def _entry_error(name: str, entry: SeatSettings) -> tuple[str, str] | None:
    if name == "host":
        return "takes the name that reports give to the asking agent", "Rename it"
    if not _SEAT_NAME.fullmatch(name):
        return "is not a usable name", "Use letters, digits, `-` and `_`"
    if not entry.adapter and name not in BUILT_IN_SEATS:
        built_in = suggest(name, BUILT_IN_SEATS)
        remedy = f'Add adapter = "{"command" if entry.command else "api"}" or another adapter'
        return "is not built in and names no adapter", f"{remedy}. For a built-in seat: {built_in}"
    if entry.adapter and entry.adapter not in ADAPTERS:
        return f"has the unknown adapter {entry.adapter!r}", suggest(entry.adapter, ADAPTERS)
    return None


def _spot_entry(name: str, entries: Mapping[str, SeatSettings]) -> SeatSettings:
    if _SPOT_SEAT.fullmatch(name):
        return SeatSettings(adapter="api", model=name.removeprefix(_OPENROUTER))
    if "/" in name:
        remedy = "Name a model on OpenRouter as openrouter/VENDOR/MODEL"
        raise UsageError(f"There is no seat {name!r}", remedy=remedy, code="unknown_seat")
    raise _unknown(name, entries)


def _chosen_models(
    models: Mapping[str, str], entries: Mapping[str, SeatSettings]
) -> dict[str, str]:
    chosen = {name.strip().lower(): model.strip() for name, model in models.items()}
    for name, model in chosen.items():
        if name not in entries:
            raise _unknown(name, entries)
        if not (model and model.isprintable()):
            raise UsageError(
                f"{model!r} is not a model's id", remedy=f"Write it as `--model {name}=ID`"
            )
    return chosen


def _unknown(name: str, entries: Mapping[str, SeatSettings]) -> UsageError:
    cause = f"There is no seat {name!r}"
    return UsageError(cause, remedy=suggest(name, entries), code="unknown_seat")


def _seat(name: str, entry: SeatSettings, model: str | None = None) -> Seat:
    """Build the seat. The caller overrides the environment, the file and then the default."""
    seat = Seat(**entry.model_dump() | {"name": name, "adapter": entry.adapter or name})
    adapter = adapter_for(seat)
    effort = _override(name, "EFFORT").lower()
    chosen = {
        "model": model or _override(name, "MODEL") or seat.model or adapter.default_model,
        "effort": effort if effort in get_args(Effort) else seat.effort or adapter.default_effort,
    }
    seat = seat.model_copy(update=chosen)
    route, metered = adapter.route(seat)
    return seat.model_copy(update={"route": route, "metered": metered})


def _override(name: str, setting: str) -> str:
    return os.environ.get(variable_for(name, setting), "").strip()


def variable_for(name: str, setting: str) -> str:
    return f"CODE_QUORUM_{re.sub('[^A-Z0-9]', '_', name.upper())}_{setting}"
