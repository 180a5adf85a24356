"""Adds our script to lefthook's local settings, which `lefthook install` leaves alone.

The job is a script and no command, because lefthook skips a pre-push command when the branch that
is checked out has nothing to push, even if another branch is being pushed.
"""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from quorum.core.errors import UsageError
from quorum.core.system.files import replace_file
from quorum.core.text.decoding import decode_document
from quorum.git.hook_places import LEFTHOOK_JOB, has_lefthook_job


def add_job(settings: Path, hook: str) -> None:
    def add(tables: Any) -> None:
        job = {"runner": "sh", "use_stdin": hook == "pre-push"}
        tables.setdefault(hook, {})
        tables[hook].setdefault("scripts", {})
        tables[hook]["scripts"][LEFTHOOK_JOB] = job

    _edit(settings, add)


def remove_job(settings: Path, hook: str) -> None:
    def remove(tables: Any) -> None:
        if LEFTHOOK_JOB in (scripts := tables.get(hook, {}).get("scripts", {})):
            del scripts[LEFTHOOK_JOB]
            if not scripts:
                del tables[hook]["scripts"]
            if not tables[hook]:
                del tables[hook]

    if has_lefthook_job(settings):
        _edit(settings, remove)


def _edit(path: Path, change: Callable[[Any], None]) -> None:
    """Change the settings and keep their comments. A file with nothing left in it is deleted."""
    text = decode_document(path.read_bytes()) if path.exists() else ""
    yaml, written = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    yaml.indent(sequence=4, offset=2)
    load, dump = {
        ".toml": (tomlkit.parse, tomlkit.dump),
        ".json": (json.loads, lambda tables, file: json.dump(tables, file, indent=2)),
    }.get(path.suffix, (yaml.load, yaml.dump))
    try:
        if (tables := load(text)) is None:
            # A YAML file of nothing but comments has no table that could carry them.
            tables = {}
            written.write(text and f"{text.rstrip()}\n")
        change(tables)
    except (ValueError, TypeError, AttributeError, YAMLError):
        cause = f"{path} cannot be read as lefthook's settings"
        raise UsageError(cause, remedy="Check it with `lefthook validate`") from None
    if tables or "#" in text:
        dump(tables, written)
        replace_file(path, written.getvalue().encode(), 0o644)
    else:
        path.unlink()
