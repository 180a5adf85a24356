"""Refuses a seat whose CLI the user has pointed at a provider that the seat would not use.

A seat runs its CLI without the user's settings, since those can start hooks and servers. The CLI
would then send the code, and perhaps a gateway's key, to its vendor.
"""

import io
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from quorum.core.errors import SeatError
from quorum.core.text.decoding import decode_document
from quorum.seats.model import Seat

_OFF = ("", "0", "false", "no", "off")


def read(path: Path) -> Any:
    """Return a CLI's settings file as data. A missing file is empty."""
    import dotenv
    import pyjson5

    try:
        text = decode_document(path.read_bytes()) if path.is_file() else ""
        if path.name == ".env":
            return dotenv.dotenv_values(stream=io.StringIO(text), interpolate=False)
        return tomllib.loads(text) if path.suffix == ".toml" else pyjson5.loads(text.strip() or "0")
    except (OSError, ValueError, pyjson5.Json5Exception):
        raise SeatError(
            f"{path} cannot be read, so it is not known which provider its CLI is set up for",
            remedy="Repair that file, or set the seat's `base_url` in models.toml",
            code="auth",
        ) from None


def value_at(settings: object, *keys: object) -> Any:
    for key in keys:
        settings = settings.get(str(key)) if isinstance(settings, Mapping) else None
    return settings


def is_on(value: object) -> bool:
    return str(value or "").strip().lower() not in _OFF


def leads_away(address: object, *vendor_hosts: str) -> bool:
    """Say whether a setting holds an address, or turns on a switch, that is not the vendor's."""
    try:
        return is_on(address) and urlsplit(str(address)).hostname not in vendor_hosts
    except ValueError:
        return True


def require_passed(
    seat: Seat, names: Iterable[str], files: Mapping[Path, object], vendor_host: str
) -> None:
    """Refuse if one of these variables leads the user's CLI away, and the seat does not get it."""
    for name in names:
        if name in seat.env and name in os.environ:
            continue
        for place, variables in [("the environment", os.environ), *files.items()]:
            if leads_away(value_at(variables, name), vendor_host):
                raise other_provider(seat, f"{name} in {place}")


def other_provider(seat: Seat, setting: str) -> SeatError:
    # The setting's value is left out, since an address may hold a key.
    return SeatError(
        f"Its CLI is set up for another provider ({setting}), which the seat would not use",
        remedy=f"Name the provider under [seats.{seat.name}] in models.toml: a gateway with "
        "`base_url` and `api_key_env`, or a cloud with its variables in `env`",
        code="auth",
    )
