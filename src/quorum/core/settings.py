"""Reads `models.toml`. Settings never come from the reviewed repository."""

import os
import re
import tomllib
from contextlib import suppress
from dataclasses import fields, replace
from difflib import get_close_matches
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
from quorum.core.projects.project import Project
from quorum.core.serve_options import ServeOptions
from quorum.core.system.paths import config_folder
from quorum.core.text.decoding import decode_document

Backend = Literal["agy", "gemini-cli"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Stance = Literal[
    "skeptic", "architect", "security", "maintainer", "analyst", "neutral", "visionary", "pioneer"
]


def _absolute(path: Path) -> Path:
    try:
        expanded = path.expanduser()
    except RuntimeError:
        raise ValueError("its `~user` is not a user of this machine") from None
    if not expanded.is_absolute():
        raise ValueError("it must be an absolute path, or start with `~`")
    return expanded


def _with_absolute_base(saved: ServeOptions) -> ServeOptions:
    base = saved.worktree_base
    try:
        return replace(saved, worktree_base=base and _absolute(base))
    except ValueError as error:
        raise ValueError(f"for `worktree_base`, {error}") from None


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


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError("a header's name has only letters, digits, `-` and `_`")
    return name


def _header_value(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("a header's value must be one line of plain ASCII")
    return value


def _inside_project(folder: str) -> str:
    path = Path(folder)
    if not path.parts or path.is_absolute() or ".." in path.parts or folder.startswith("~"):
        raise ValueError("it must be a relative path inside the project; `read_paths` takes others")
    return path.as_posix()


def _folded(value: object) -> object:
    return (value.strip().lower() or None) if isinstance(value, str) else value


_Folded = BeforeValidator(_folded)
_AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
_VariableName = Annotated[str, AfterValidator(_variable_name)]
_HeaderName = Annotated[str, AfterValidator(_header_name)]

SavedOptions = dict[str, Any]
"""A run's options by their `q_start` names. The council declares them, so it also checks them."""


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
    stance: Annotated[Stance | None, _Folded] = None
    api_key_header: _HeaderName | None = None
    headers: dict[_HeaderName, Annotated[str, AfterValidator(_header_value)]] = {}


class PlanSettings(_Table):
    enabled: bool = False
    seat: Annotated[str | None, _Folded] = None
    pull_requests: bool = False


class EnvironmentSettings(_Table):
    """What the project's own commands need in order to run on a copy of it."""

    folders: tuple[Annotated[str, AfterValidator(_inside_project)], ...] = ()
    read_paths: tuple[_AbsolutePath, ...] = ()
    env: dict[_VariableName, str] = {}
    setup: str | None = None


class ProjectSettings(_Table):
    model_config = ConfigDict(extra="allow")

    serve: Annotated[ServeOptions, AfterValidator(_with_absolute_base)] = ServeOptions()
    environment: EnvironmentSettings = EnvironmentSettings()

    @property
    def options(self) -> SavedOptions:
        return self.model_extra or {}


class Settings(_Table):
    allowed_roots: tuple[_AbsolutePath, ...] | None = None
    local_only: bool = False
    seats: dict[str, SeatSettings] = {}
    plans: PlanSettings = PlanSettings()
    defaults: SavedOptions = {}
    profiles: dict[str, SavedOptions] = {}
    projects: dict[_AbsolutePath, ProjectSettings] = {}

    def for_project(self, project: Project) -> ProjectSettings:
        """Return the table that names this worktree, or else another of its repository's."""
        for path in self.projects:
            # Ignored in silence, its cost cap would seem to hold.
            if project.is_git and _is_plain_subfolder(path, project.root):
                raise invalid_settings(
                    f'`projects."{path}"` names a folder inside the repository {project.root}',
                    "Name the repository itself, and narrow its reviews with `only` or a profile",
                )
        # Outside git, a project's root is merely the folder that a run starts in.
        folders = [project.root] if project.is_git else [project.root, *project.root.parents]
        here = [path for folder in folders for path in self.projects if _same(path, folder)]
        related = [path for path in self.projects if _same(_git_folder(path), Path(project.key))]
        return next((self.projects[path] for path in here + related), ProjectSettings())

    def saved_options(self) -> dict[str, SavedOptions]:
        """Return every table of a run's options, by the name that it has in the file."""
        return {
            "defaults": self.defaults,
            **{f"profiles.{name}": table for name, table in self.profiles.items()},
            **{f'projects."{path}"': table.options for path, table in self.projects.items()},
        }


def _same(one: Path, other: Path) -> bool:
    # The file system is asked, since it may ignore case.
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return False


def _is_plain_subfolder(path: Path, root: Path) -> bool:
    """Say whether the nearest repository above this folder is `root`."""
    above = (folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git"))
    nearest = next(above, path)
    return nearest != path and os.path.isdir(path) and _same(nearest, root)


def _git_folder(worktree: Path) -> Path:
    """Return the git folder that all the worktrees of a repository share."""
    folder = worktree / ".git"
    for pointer in ("", "commondir"):
        with suppress(OSError, ValueError):
            written = os.fsdecode((folder / pointer).read_bytes()).removeprefix("gitdir: ")
            folder = (folder / pointer).parent / written.rstrip("\r\n")
    return folder if os.path.exists(folder) else worktree


_CHOICES = {"backend": get_args(Backend), "effort": get_args(Effort), "stance": get_args(Stance)}
_TABLES = {
    "seats": list(SeatSettings.model_fields),
    "plans": list(PlanSettings.model_fields),
    "serve": [option.name for option in fields(ServeOptions)],
    "environment": list(EnvironmentSettings.model_fields),
}
_HOW_TO_START = {
    "seats": "Start each seat with a [seats.NAME] line",
    "plans": "Write a [plans] line, and enabled = true below it",
    "defaults": "Write a [defaults] line, and the options below it",
    "profiles": "Start each profile with a [profiles.NAME] line",
    "projects": 'Start each project with a line such as [projects."~/Code/app"]',
}
_MOVE_UP = "Move it above the first line in [brackets]"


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
        raise invalid_settings(
            f"it cannot be read ({error.strerror})", "Make it a readable file"
        ) from None


def parse_settings(text: str) -> Settings:
    if "\0" in text:
        raise invalid_settings("it is not plain text", "Save it as UTF-8")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        remedy = 'Retype that line with plain spaces and straight quotes, as in model = "name"'
        raise invalid_settings(f"it is not valid TOML: {error}", remedy) from None
    # A bare `prove = true` is short for the same line below [defaults].
    if "prove" in table and isinstance(defaults := table.setdefault("defaults", {}), dict):
        if "prove" in defaults:
            raise invalid_settings(
                "`prove` is set both at the top and below [defaults]", "Keep one"
            )
        defaults["prove"] = table.pop("prove")
    for group, kind in (("seats", "seat"), ("profiles", "profile")):
        if isinstance(table.get(group), dict):
            table[group] = _fold_names(table[group], kind)
    try:
        settings = Settings.model_validate(table)
    except ValidationError as error:
        raise _explain(error) from None
    if len(settings.projects) < len(table.get("projects", ())):
        raise invalid_settings("one project has two entries", "Merge them")
    # A misplaced `local_only` must also stop the commands that never read a run's options.
    for place, options in settings.saved_options().items():
        for name in options.keys() & Settings.model_fields.keys():
            raise invalid_settings(f"`{place}.{name}` is not a setting", _MOVE_UP)
    return settings


def _fold_names(entries: dict[str, Any], kind: str) -> dict[str, Any]:
    folded: dict[str, Any] = {}
    for name, entry in entries.items():
        if name.strip().lower() in folded:
            raise invalid_settings(
                f"the {kind} `{name}` has two entries", "Merge them: case is ignored"
            )
        folded[name.strip().lower()] = entry
    return folded


def _explain(error: ValidationError) -> UsageError:
    first = error.errors()[0]
    place = [part for part in first["loc"] if isinstance(part, str)]
    if place[0] == "projects" and len(place) > 1:
        place[1] = f'"{place[1]}"'
    if place[-1] == "[key]":
        # A wrong key inside a table may be a secret, but a project's path is not.
        place = place[: -1 if len(place) == 3 and place[0] == "projects" else -2]
    key = ".".join(place)
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return invalid_settings(f"`{key}` is not a setting", _remedy_for_unknown(place))
    choices = ("true", "false") if first["type"].startswith("bool_") else _CHOICES.get(place[-1])
    if choices:
        typed = str(first["input"])
        return invalid_settings(f"`{key}` cannot be {typed!r}", suggest(typed, choices))
    if first["type"] in ("dict_type", "model_type", "dataclass_type"):
        inner = f'Write a [{key}] line, and NAME = "value" lines below it'
        return invalid_settings(
            f"`{key}` must be a table", inner if len(place) > 2 else _HOW_TO_START[place[0]]
        )
    if first["type"] == "tuple_type":
        return invalid_settings(
            f"`{key}` must be a list", f'Write it as {place[-1]} = ["one", "two"]'
        )
    # The value is left out: people paste keys where a variable's name belongs.
    problem = first["msg"].removeprefix("Value error, ")
    return invalid_settings(f"`{key}` has a bad value: {problem}", "Correct it or remove it")


def _remedy_for_unknown(place: list[str]) -> str:
    name = place[-1]
    if len(place) == 1:
        if name in ProjectSettings.model_fields:
            return f'It belongs to one project, as in [projects."~/Code/app".{name}]'
        if get_close_matches(name.lower(), Settings.model_fields):
            return suggest(name, Settings.model_fields)
        return f"{suggest(name, Settings.model_fields)}. A run's options go below [defaults]"
    if name in ("allowed_roots", "local_only"):
        return _MOVE_UP
    return suggest(name, _TABLES[place[2] if place[0] == "projects" else place[0]])


def invalid_settings(problem: str, remedy: str) -> UsageError:
    return UsageError(f"{settings_path()}: {problem}", remedy=remedy, code="settings")
