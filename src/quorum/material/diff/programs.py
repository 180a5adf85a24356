"""Finds the changed files that could run, and that no seat can read."""

from quorum.core.text import display_name
from quorum.material.diff.changes import Change
from quorum.material.file_types import program_kind
from quorum.material.model import UnreadProgram
from quorum.material.source.reader import SourceReader

_SIGNATURE_BYTES = 16


def unread_programs(reader: SourceReader, changes: list[Change]) -> list[UnreadProgram]:
    """Return the programs among the files that were left out, and give those their reason."""
    unread = [(c, c.new) for c in changes if c.new and c.omitted in ("binary", "generated")]
    programs = []
    for change, entry in unread:
        path = change.path
        is_copied = path in reader.snapshot
        start = (
            reader.snapshot.read(path) if is_copied else reader.read(path, entry, _SIGNATURE_BYTES)
        )
        if kind := program_kind(path, start):
            change.omitted = "program"
            digest = reader.content_id(path, entry)
            programs.append(UnreadProgram(path=display_name(path), kind=kind, digest=digest))
    return programs
