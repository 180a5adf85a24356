"""Makes the set-up commands' changes to the seats. It never stores a key."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from quorum.core.errors import SeatError, UsageError, suggest
from quorum.core.network.http import is_loopback
from quorum.core.settings import Settings, load_settings, settings_path
from quorum.doctor.seats import problem_of, route_of, terms_of
from quorum.seats import roster
from quorum.seats.api.endpoint import OPENROUTER_KEY, prove_access
from quorum.seats.model import Seat
from quorum.seats.redaction import scrub_keys
from quorum.seats.registry import BUILT_IN_SEATS, adapter_for
from quorum.setup.settings_writer import edit, validated, with_judge, with_seat

# Neither host's vendor is among them, so each is a second opinion for both.
OPENROUTER_COUNCIL = {
    "or-google": "google/gemini-3.8-flash",
    "or-deepseek": "deepseek/deepseek-v4-pro",
    "or-moonshot": "moonshotai/kimi-k3",
}


@dataclass(frozen=True)
class SetupOutcome:
    messages: list[str]
    warnings: list[str]


def seat_named(settings: Settings, name: str) -> Seat:
    return next(seat for seat in roster.configured(settings) if seat.name == name)


def change_seat(name: str, values: Mapping[str, object]) -> SetupOutcome:
    """Set keys of a seat, or remove those that are None. With an `adapter`, it may be new."""
    name = name.strip().lower()

    def change(text: str) -> str:
        changed = with_seat(text, name, values)
        if "adapter" not in values:
            _require_entry(name, text)
        _require_honoured(validated(changed), name, values)
        return changed

    return _outcome(edit(change), [name])


def choose_judge(name: str) -> SetupOutcome:
    name = name.strip().lower()

    def change(text: str) -> str:
        changed = with_judge(text, name)
        _require_entry(name, text)
        return changed

    outcome = _outcome(edit(change), [name])
    outcome.messages.insert(0, f"{name} now judges plans, with about one call for each new plan.")
    return outcome


def add_openrouter_council() -> SetupOutcome:
    def change(text: str) -> str:
        # A seat of that name is the user's by now, and stays as it is.
        for name in [name for name in OPENROUTER_COUNCIL if name not in validated(text).seats]:
            text = with_seat(text, name, {"adapter": "api", "model": OPENROUTER_COUNCIL[name]})
        return text

    outcome = _outcome(edit(change), list(OPENROUTER_COUNCIL))
    outcome.messages.append(
        f"Each call is billed. The key is read from {OPENROUTER_KEY}, not stored."
    )
    return outcome


async def local_models(url: str) -> list[str]:
    seat = Seat(name="local", adapter="api", base_url=local_url(url))
    return list((await prove_access(seat)).models or ())


def add_local_seat(name: str, url: str, values: Mapping[str, object]) -> SetupOutcome:
    name, url = name.strip().lower(), local_url(url)
    entry = load_settings().seats.get(name)
    # A key that the entry names must not start going to another server.
    if name in BUILT_IN_SEATS or (entry and (entry.adapter != "api" or entry.api_key_env)):
        raise UsageError(f"The name {name!r} is taken", remedy="Give another with `--seat NAME`")
    return change_seat(name, {"adapter": "api", "base_url": url, **values})


def local_url(typed: str) -> str:
    """Complete the address, so that `localhost:11434` becomes http://localhost:11434/v1."""
    typed = typed.strip()
    try:
        url = urlsplit(typed if "://" in typed else f"http://{typed}")
        plain = url.scheme in ("http", "https") and url.port != 0 and typed.isprintable()
    except ValueError:
        plain = False
    if not plain or url.query or "@" in url.netloc or not is_loopback(url.geturl()):
        raise UsageError(
            "That is not the plain address of a server on this machine",
            remedy="Write it as http://localhost:11434/v1. For another machine or a key, add an "
            f"`api` seat to {settings_path()}",
        )
    return url._replace(path=url.path.rstrip("/") or "/v1").geturl()


def _require_entry(name: str, text: str) -> None:
    names = [
        *BUILT_IN_SEATS,
        *(key.strip().lower() for key in tomllib.loads(text).get("seats", ())),
    ]
    if name not in names:
        remedy = f"{suggest(name, dict.fromkeys(names))}. `--openrouter` and `--local` add seats"
        raise UsageError(f"There is no seat {name!r}", remedy=remedy, code="unknown_seat")


def _require_honoured(settings: Settings, name: str, values: Mapping[str, object]) -> None:
    if not values.keys() & {"model", "effort"}:
        return
    entry = settings.seats.get(name)
    # The file's own choice is judged, whatever the environment overrides.
    stored = entry.model_dump(include={"model", "effort"}, exclude_none=True) if entry else {}
    seat = seat_named(settings, name).model_copy(update=stored)
    model = seat.model or ""
    if scrub_keys(seat, model) != model or not model.isprintable():
        raise UsageError("That is no model's id, and may be a key", remedy="Give the model's id")
    try:
        adapter_for(seat).check(seat)
    except SeatError as problem:
        if problem.code == "unsupported":
            cause = f"{name} was left as it is. {problem.cause}"
            raise UsageError(cause, remedy=problem.remedy, code=problem.code) from None


def _outcome(settings: Settings, names: list[str]) -> SetupOutcome:
    messages, warnings = [], []
    for name in names:
        seat = seat_named(settings, name)
        messages.append(f"{name}: {'disabled' if seat.disabled else route_of(seat).detail}")
        if not seat.disabled and (problem := problem_of(seat, settings)):
            warnings.append(f"It cannot be asked yet. {problem}")
        if not seat.disabled and name in settings.seats:
            warnings += [f"{check.detail}. {check.remedy}." for check in terms_of(seat)]
        for setting in ("MODEL", "EFFORT"):
            if os.environ.get(variable := roster.variable_for(name, setting), "").strip():
                warnings.append(f"{variable} is set, and overrides the file.")
    return SetupOutcome(
        [*messages, f"The settings are in {settings_path()}."], list(dict.fromkeys(warnings))
    )
