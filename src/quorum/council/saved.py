"""Makes a run's options from a caller's arguments and the choices saved in `models.toml`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from quorum.core.errors import UsageError, suggest
from quorum.core.settings import ProjectSettings, SavedOptions, Settings, invalid_settings
from quorum.council import roles
from quorum.council.about import ask_about
from quorum.council.options import OFFERED, RunOptions, check_options, check_values
from quorum.council.records import Host
from quorum.council.workflows import WORKFLOWS
from quorum.git.project import find_project
from quorum.seats import roster

_OPTIONS = {option.name: option for option in OFFERED}
# A host gets no more of these than the user has saved. The value holds where nothing is saved.
_HOST_CEILINGS: dict[str, Any] = {"max_cost": math.inf, "prove": False}
# These leave code, rules or reviewers out, so that an approval would mean less.
_NARROWING = frozenset(
    {"paths", "only", "exclude", "scope_path", "base", "rules", "min_seats", "grace"}
)
_RELATIVE_PATHS = ("paths", "only", "scope_path")


def choose_options(
    settings: Settings,
    *,
    profile: str | None = None,
    about: str | None = None,
    host: Host | None = None,
    unattended: bool = False,
    **given: Any,
) -> RunOptions:
    """Return a run's options. An argument beats the profile, the project, and last the defaults.

    None means that an argument was not given. Set `unattended` where the verdict is acted on
    without a person: saved options that narrow a review are then ignored.
    """
    tables = check_saved(settings)
    typed = check_values(given)
    if "workflow" not in typed:
        raise UsageError("`workflow` is missing", remedy=suggest("", WORKFLOWS))
    standing = _standing(settings, typed["cwd"])
    chosen = [tables[f"profiles.{_profile_name(profile, settings)}"]] if profile else []

    saved = _merged(*standing, *chosen)
    saved = {name: saved[name] for name in saved if _applies(name, typed, unattended)}
    if host and saved.get("agents"):
        saved["agents"] = _without_host(saved["agents"], settings, host)
    if any(saved.get(name) for name in _RELATIVE_PATHS):
        typed = _from_root(typed)
    saved_roles = saved.pop("roles", ())
    values = _merged(saved, typed)
    if host:
        values |= _limited(values, _merged(*standing), *chosen)
    options = check_options(**values)
    if saved_roles:
        options = replace(options, roles=_for_seats_asked(saved_roles, options, settings, host))
    return options if about is None else ask_about(options, about, by_host=host is not None)


def check_saved(settings: Settings) -> dict[str, SavedOptions]:
    """Return each table of saved options by its name. A mistake in any of them is refused."""
    return {place: _checked(table, place) for place, table in settings.saved_options().items()}


def notes_for_host(settings: Settings, options: RunOptions, given: Mapping[str, Any]) -> list[str]:
    """Tell a host if it does not get the proofs that it asked for."""
    profile = settings.profiles.get((given.get("profile") or "").strip().lower(), {})
    wanted = profile.get("prove") if given.get("prove") is None else given["prove"]
    if wanted and options.workflow == "review" and not options.prove:
        return [
            "No proof is run: only the user can allow that, with `prove = true` in models.toml."
        ]
    return []


def host_cost_cap(settings: Settings, root: Path, wanted: float | None) -> float | None:
    """Return the cap for a run that a host resumes: the one it wants, unless less is saved."""
    standing = _merged(*_standing(settings, root))
    caps = [cap for cap in (wanted, standing.get("max_cost")) if cap is not None]
    return min(caps, default=None)


def _standing(settings: Settings, cwd: Path) -> list[SavedOptions]:
    """Return the tables that hold without being asked for: the defaults, then the project's."""
    tables = [_checked(settings.defaults, "defaults")]
    if settings.projects and cwd.is_dir():
        tables.append(_checked(settings.for_project(find_project(cwd)).options, "projects"))
    return tables


def _checked(table: SavedOptions, place: str) -> SavedOptions:
    for name in table.keys() - _OPTIONS.keys():
        raise invalid_settings(f"`{place}.{name}` cannot be saved", _remedy(name, place))
    for name, value in table.items():
        if isinstance(value, str | dict) and _OPTIONS[name].default == ():
            example = '["STANCE:SEAT"]' if name == "roles" else '["one", "two"]'
            remedy = f"Write it as {name} = {example}"
            raise invalid_settings(f"`{place}.{name}` must be a list", remedy)
    try:
        values = check_values(table)
        for role in values.get("roles", ()):
            roles.parse(role)
    except UsageError as error:
        raise invalid_settings(f"below [{place}]: {error.cause}", error.remedy) from None
    return values


def _remedy(name: str, place: str) -> str:
    if name in ("workflow", "cwd", "subject", "plan_text", "profile", "background", "about"):
        return "Remove it, and give it for each run"
    by_flag = {option.offer.flag.split()[0][2:]: option.name for option in OFFERED}
    if name in by_flag:
        return f"Use `{by_flag[name]}`"
    inner = ProjectSettings.model_fields if place.startswith("projects.") else {}
    return suggest(name, [*_OPTIONS, *inner])


def _profile_name(typed: str, settings: Settings) -> str:
    name = typed.strip().lower()
    if name in settings.profiles:
        return name
    remedy = f"Add a [profiles.{name}] table to models.toml"
    raise UsageError(
        f"There is no profile {typed!r}",
        remedy=suggest(name, settings.profiles) if settings.profiles else remedy,
    )


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Lay each layer over those before it. Models and roles are replaced seat by seat."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if layer.get("extended"):
            # A number of rounds overrules `extended`, but only one from the same layer may.
            merged.pop("rounds", None)
        merged |= {
            **layer,
            "models": merged.get("models", {}) | layer.get("models", {}),
            "roles": merged.get("roles", ()) + layer.get("roles", ()),
        }
    return merged


def _applies(name: str, typed: Mapping[str, Any], unattended: bool) -> bool:
    if unattended and name in _NARROWING:
        return False
    # A named target brings its own base.
    if name == "base" and typed.get("subject"):
        return False
    return _OPTIONS[name].offer.only_for in (None, typed.get("workflow"))


def _limited(
    wanted: Mapping[str, Any], standing: Mapping[str, Any], profile: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Apply the ceilings. A host picks the profile too, so that can only lower them."""
    return {
        name: min(wanted[name], standing.get(name, unsaved), profile.get(name, wanted[name]))
        for name, unsaved in _HOST_CEILINGS.items()
        if name in wanted
    }


def _without_host(agents: tuple[str, ...], settings: Settings, host: Host) -> tuple[str, ...]:
    """Skip the host's own seat, as the default roster does, so that one list suits every host."""
    own = {seat.name for seat in roster.configured(settings) if seat.adapter == host.adapter}
    # An empty list would mean every seat, which the user did not choose.
    return tuple(name for name in agents if name.strip().lower() not in own) or agents


def _for_seats_asked(
    saved: tuple[str, ...], options: RunOptions, settings: Settings, host: Host | None
) -> tuple[str, ...]:
    """Put the saved roles before the caller's, without those for known seats that are not asked."""
    asked = roster.choose(settings, agents=options.agents, host=host.adapter if host else None)
    absent = {seat.name for seat in roster.configured(settings)}
    absent |= {seat for _, seat in map(roles.parse, saved) if "/" in seat}
    absent -= {seat.name.lower() for seat in asked.seats}
    return (*(role for role in saved if roles.parse(role)[1] not in absent), *options.roles)


def _from_root(typed: dict[str, Any]) -> dict[str, Any]:
    """Start from the project's root, where saved paths start. Typed paths keep their meaning."""
    root = find_project(typed["cwd"]).root
    folder = typed["cwd"].resolve().relative_to(root)
    moved: dict[str, Any] = {"cwd": root}
    names = (*_RELATIVE_PATHS, "subject") if typed["workflow"] == "validate" else _RELATIVE_PATHS
    for name in names:
        if isinstance(value := typed.get(name), tuple):
            moved[name] = tuple(str(folder / path) for path in value)
        elif value:
            moved[name] = str(folder / value)
    return typed | moved
