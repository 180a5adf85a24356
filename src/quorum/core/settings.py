"""Reads `models.toml`. Settings never come from the reviewed repository."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from quorum.core.errors import UsageError, suggest
from quorum.core.paths import config_folder
from quorum.core.text import decode_document

Backend = Literal["agy", "gemini-cli"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def _absolute(path: Path) -> Path:
    try:
        expanded = path.expanduser()
    except RuntimeError:
        raise ValueError("its `~user` is not a user of this machine") from None
    if not expanded.is_absolute():
        raise ValueError("it must be an absolute path, or start with `~`")
    return expanded


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        # Its own message repeats part of the address, which may be a password.
        raise ValueError("its host or port is not valid") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must start with http:// or https:// and name a host")
    return url


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("it must be the name of an environment variable, not its value")
    return name


def _folded(value: object) -> object:
    return (value.strip().lower() or None) if isinstance(value, str) else value


_Folded = BeforeValidator(_folded)
_AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
_VariableName = Annotated[str, AfterValidator(_variable_name)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class SeatSettings(_Table):
    adapter: Annotated[str | None, _Folded] = None
    backend: Annotated[Backend | None, _Folded] = None
    model: str | None = None
    effort: Annotated[Effort | None, _Folded] = None
    disabled: bool = False
    base_url: Annotated[str, AfterValidator(_web_address)] | None = None
    api_key_env: _VariableName | None = None
    context_tokens: int | None = Field(default=None, ge=2048)
    command: tuple[str, ...] = ()
    env: tuple[_VariableName, ...] = ()
    read_paths: tuple[_AbsolutePath, ...] = ()


class PlanSettings(_Table):
    enabled: bool = False
    seat: Annotated[str | None, _Folded] = None
    pull_requests: bool = False


class Settings(_Table):
    allowed_roots: tuple[_AbsolutePath, ...] | None = None
    local_only: bool = False
    seats: dict[str, SeatSettings] = {}
    plans: PlanSettings = PlanSettings()


_CHOICES = {"backend": get_args(Backend), "effort": get_args(Effort), "disabled": ("true", "false")}
_CHOICES |= dict.fromkeys(("local_only", "enabled", "pull_requests"), _CHOICES["disabled"])
_TABLES: dict[str, type[_Table]] = {"seats": SeatSettings, "plans": PlanSettings}


def settings_path() -> Path:
    return config_folder() / "models.toml"


def load_settings() -> Settings:
    return parse_settings(read_settings_text())


def read_settings_text() -> str:
    try:
        return decode_document(settings_path().read_bytes())
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise _invalid(f"it cannot be read ({error.strerror})", "Make it a readable file") from None


def parse_settings(text: str) -> Settings:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        remedy = 'Retype that line with plain spaces and straight quotes, as in model = "name"'
        raise _invalid(f"it is not valid TOML: {error}", remedy) from None
    if isinstance(table.get("seats"), dict):
        table["seats"] = _fold_names(table["seats"])
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        raise _explain(error) from None


def _fold_names(seats: dict[str, Any]) -> dict[str, Any]:
    folded: dict[str, Any] = {}
    for name, entry in seats.items():
        if name.strip().lower() in folded:
            raise _invalid(f"the seat `{name}` has two entries", "Merge them: case is ignored")
        folded[name.strip().lower()] = entry
    return folded


def _explain(error: ValidationError) -> UsageError:
    first = error.errors()[0]
    place = [part for part in first["loc"] if isinstance(part, str)]
    key = ".".join(place)
    if first["type"] == "extra_forbidden":
        table = _TABLES[place[0]] if len(place) > 1 else Settings
        remedy = suggest(place[-1], table.model_fields)
        if table is not Settings and place[-1] in Settings.model_fields.keys() - _TABLES.keys():
            remedy = "Move it above the first [seats.NAME] or [plans] line"
        return _invalid(f"`{key}` is not a setting", remedy)
    if choices := _CHOICES.get(place[-1]):
        typed = str(first["input"])
        return _invalid(f"`{key}` cannot be {typed!r}", suggest(typed, choices))
    if first["type"] in ("dict_type", "model_type"):
        remedy = "Start each seat with a [seats.NAME] line"
        if key == "plans":
            remedy = "Write a [plans] line, and enabled = true below it"
        return _invalid(f"`{key}` must be a table", remedy)
    if first["type"] == "tuple_type":
        return _invalid(f"`{key}` must be a list", f'Write it as {place[-1]} = ["one", "two"]')
    # The value is left out: people paste keys where a variable's name belongs.
    problem = first["msg"].removeprefix("Value error, ")
    return _invalid(f"`{key}` has a bad value: {problem}", "Correct it or remove it")


def _invalid(problem: str, remedy: str) -> UsageError:
    return UsageError(f"{settings_path()}: {problem}", remedy=remedy, code="settings")
