"""Finds the secrets that a change adds. Only a place and an identity are kept, never a value."""

import hmac
import os
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from quorum.core.masking import is_secret_path, mask
from quorum.core.masking.values import is_placeholder
from quorum.core.system.paths import make_private, state_folder
from quorum.core.text import display_name
from quorum.material.diff.changes import Change
from quorum.material.diff.published import START_BYTES, Found, published_secrets, secret_file
from quorum.material.model import AddedSecret
from quorum.material.source.listing import FILE, PROGRAM, Entry
from quorum.material.source.reader import SourceReader
from quorum.material.targets import Target

_MOST_FOR_ONE_FILE = 10


def added_secrets(
    reader: SourceReader, changes: list[Change], target: Target, *, publishes: bool
) -> list[AddedSecret]:
    in_change = [*_secret_files(reader, changes), *_values(reader, changes)]
    in_history: dict[bytes, Found] = {}
    if publishes and target.head:
        for found in published_secrets(target.git, target.base, target.head):
            in_history.setdefault(found.secret.value, found)
    shown = {found.secret.value for found in in_change}
    groups: dict[tuple[str, str, bool], dict[bytes, Found]] = {}
    for found in (*in_change, *(each for value, each in in_history.items() if value not in shown)):
        value = found.secret.value
        group = groups.setdefault((found.path, found.secret.kind, value not in shown), {})
        group.setdefault(value, found._replace(commit=in_history.get(value, found).commit))
    added = []
    for (_, kind, history_only), group in sorted(groups.items()):
        each = [*group.values()]
        is_one_row = kind == "guess" or len(each) > _MOST_FOR_ONE_FILE
        for row in [each] if is_one_row else [[found] for found in each]:
            added.append(_described(row, target, history_only))
    return added


def _secret_files(reader: SourceReader, changes: list[Change]) -> Iterator[Found]:
    moved = {reader.old[path].blob for path in reader.deleted}
    for change in changes:
        path, old, new = change.path, change.old, _file(change.new)
        is_copy = change.omitted in ("secret", "copied-secret")
        is_secret = is_copy or (change.omitted == "secret-code" and is_secret_path(path))
        # A file with the problem `secret` is one that git stores encrypted.
        if not (is_secret and new) or new.problem == "secret":
            continue
        if not (new.blob == old.blob if old else new.blob in moved):
            start = reader.read(path, new, START_BYTES)
            if secret := secret_file(path, reader.content_id(path, new), start):
                yield Found(path, secret)


def _values(reader: SourceReader, changes: list[Change]) -> Iterator[Found]:
    """Yield the masked values, but for those that the change only keeps or moves."""
    masked = [
        Found(change.path, secret)
        for change in changes
        if _file(change.new) and change.omitted != "binary"
        for secret in reader.snapshot.secrets.get(change.path, ())
        if secret.kind != "guess" or not is_placeholder(secret.value)
    ]
    if not masked:
        return
    old = {
        change.path: (change.renamed_from or change.path, entry)
        for change in changes
        if (entry := _file(change.old)) and entry.blob and reader.is_fetched(entry)
        if not reader.reason_to_hide(change.path)
    }
    unused = Counter(
        (path, secret.value)
        for path, data in zip(old, reader.contents(old.values()), strict=True)
        for secret in mask(data, old[path][0])[1]
    )
    arrived = []
    for found in masked:
        unused[found.path, found.secret.value] -= 1
        if unused[found.path, found.secret.value] < 0:
            arrived.append(found)
    left = Counter(value for _, value in unused.elements())
    for found in arrived:
        left[found.secret.value] -= 1
        if left[found.secret.value] < 0:
            yield found


def _file(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.mode in (FILE, PROGRAM) and not entry.submodule else None


def _described(row: list[Found], target: Target, history_only: bool) -> AddedSecret:
    path, secret, commit = row[0]
    # A plain hash would let a reader test guesses at a weak value. The readers of a pull request
    # can open the file itself, and its reviews must agree on whichever machine they run.
    is_weak = secret.kind in ("guess", "file") and not target.pull_request
    values = b"\0".join(sorted(found.secret.value for found in row))
    return AddedSecret(
        path=display_name(path),
        line=None if history_only else secret.line or None,
        kind=secret.kind,
        identity=hmac.digest(_machine_key() if is_weak else b"", values, "sha256").hex()[:32],
        others=len(row) - 1,
        commit=commit,
        history_only=history_only,
    )


def _machine_key() -> bytes:
    path = make_private(state_folder()) / "identity.key"
    if not path.exists():
        # Of two processes that make the key at once, one links it into place, and both use that.
        with tempfile.NamedTemporaryFile(dir=path.parent) as new, suppress(FileExistsError):
            new.write(secrets.token_bytes(32))
            new.flush()
            os.link(new.name, path)
    return path.read_bytes()
