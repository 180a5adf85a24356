"""Writes `models.toml`, changing only what it is asked to. Nothing else writes that file."""

import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from quorum.core.errors import UsageError
from quorum.core.settings import Settings, parse_settings, read_settings_text, settings_path
from quorum.core.system.locks import Lock, lock
from quorum.core.text.decoding import decode, decode_document
from quorum.seats import roster

_ATTEMPTS = 5
_OPENING_COMMENT = re.compile(r"(?:(?:#.*\n)+\n)?")


def edit(change: Callable[[str], str]) -> Settings:
    """Replace the file with `change(text)`, if that is valid. `change` may be called again."""
    read_settings_text()  # This raises a clear error if the file cannot be read.
    path = Path(os.path.realpath(settings_path()))
    try:
        with _locked(path.parent):
            for _ in range(_ATTEMPTS):
                before = _read(path)
                text = change(old := decode_document(before))
                settings = validated(text)
                if text == old or _replace(path, before, _encoded_like(before, text)):
                    return settings
    except OSError as error:
        remedy = "Check its permissions and the free space, or change it where it is generated"
        raise _unchanged(f"it cannot be written ({error.strerror})", remedy) from None
    raise _unchanged("another program keeps changing it", "Close that program and try again")


def validated(text: str) -> Settings:
    settings = parse_settings(text)
    roster.configured(settings)
    return settings


def with_seat(text: str, name: str, values: Mapping[str, object]) -> str:
    """Return the text with these keys set for the seat. None removes a key; False adds none."""
    with _document(text) as document:
        seats = document.get("seats", {})
        spelt = next((key for key in seats if key.strip().lower() == name), name)
        given = {key: value for key, value in values.items() if value}
        if spelt in seats:
            _update(seats[spelt], values)
        elif given and isinstance(seats, InlineTable):
            seats[name] = given
        elif given:
            # After dotted keys, tomlkit would put the table above other top-level keys.
            table = tomlkit.dumps({"seats": {name: given}})
            return f"{text.rstrip()}\n\n{table}" if text.strip() else table
        return tomlkit.dumps(document)


def with_judge(text: str, name: str) -> str:
    """Return the text with this seat as `[plans] seat`."""
    with _document(text) as document:
        if "plans" in document:
            _update(document["plans"], {"seat": name})
            return tomlkit.dumps(document)
    return f"{text.rstrip()}\n\n{tomlkit.dumps({'plans': {'seat': name}})}".lstrip()


def with_roots(text: str, roots: Sequence[str]) -> str:
    """Return the text with these added to `allowed_roots`."""
    with _document(text) as document:
        if "allowed_roots" in document:
            document["allowed_roots"].extend(roots)
            return tomlkit.dumps(document)
    # tomlkit would put it between the first table and the comment above that.
    opening = next(_OPENING_COMMENT.finditer(text))[0]
    line, rest = tomlkit.dumps({"allowed_roots": list(roots)}), text.removeprefix(opening)
    return f"{opening}{line}\n{rest}" if rest else opening + line


def _update(entry: Any, values: Mapping[str, object]) -> None:
    # The comments that end a table are about the next one, so new keys go above them.
    body = entry.value.body if isinstance(entry, Table) else []
    trailing = []
    while body and body[-1][0] is None:
        trailing.append(body.pop())
    for key, value in values.items():
        if value is None and key in entry:
            remark = entry[key].trivia.comment
            del entry[key]
            if remark:
                trailing.append((None, tomlkit.comment(remark.lstrip("# "))))
        elif value is not None and entry.get(key, False) != value:
            entry[key] = value
    body.extend(reversed(trailing))


@contextmanager
def _document(text: str) -> Iterator[Any]:
    try:
        yield tomlkit.parse(text if text.endswith("\n") or not text else f"{text}\n")
    except (TOMLKitError, AttributeError, TypeError, ValueError):
        # The file is nearly always at fault, and parsing it names the place.
        parse_settings(text)
        raise _unchanged("its layout cannot be edited", "Make this change by hand") from None


def _locked(folder: Path) -> Lock:
    """Lock the folder, because the file itself is replaced."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return lock(folder)


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _encoded_like(before: bytes, text: str) -> bytes:
    """Keep the file's encoding and line ends, or use UTF-8 if it cannot hold the new text."""
    old = decode(before)
    if "\r\n" in old.text:
        text = text.replace("\n", "\r\n")
    try:
        return old.encode(text)
    except UnicodeEncodeError:
        return text.encode()


def _replace(path: Path, before: bytes, after: bytes) -> bool:
    """Replace the file, or return False if another program has saved it meanwhile."""
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                old = path.stat()
                if not old.st_mode & stat.S_IWUSR:
                    raise _unchanged("it is read-only", f"Run `chmod u+w {path}` and try again")
                with suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            file.write(after)
            file.flush()
            os.fsync(descriptor)
        if _read(path) != before:
            return False
        os.replace(draft, path)
        return True
    finally:
        Path(draft).unlink(missing_ok=True)


def _unchanged(problem: str, remedy: str) -> UsageError:
    cause = f"{settings_path()} was left as it is: {problem}"
    return UsageError(cause, remedy=remedy, code="settings")
