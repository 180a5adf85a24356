"""Lists where values were masked in what the seats get."""

from collections.abc import Iterator

from quorum.core.masking import MASK
from quorum.core.text import display_name
from quorum.material.diff.hunks import HUNK_START, read_hunk
from quorum.material.model import Diff, Document, Mask
from quorum.material.snapshot import Snapshot


def masks(snapshot: Snapshot, parts: Diff, *documents: Document | None) -> list[Mask]:
    places = {
        (display_name(path), secret.line, False)
        for path, secrets in snapshot.secrets.items()
        for secret in secrets
    }
    places.update(_on_removed_lines(parts))
    for document in filter(None, documents):
        lines = enumerate(document.text.split("\n"), 1)
        places.update((document.path, number, False) for number, line in lines if MASK in line)
    return [Mask(path=path, line=line, removed=removed) for path, line, removed in sorted(places)]


def _on_removed_lines(parts: Diff) -> Iterator[tuple[str, int, bool]]:
    for diff in (diff for part in parts for diff in part if MASK in diff.text):
        for hunk in HUNK_START.split(diff.text)[1:]:
            for line in read_hunk(hunk)[1]:
                if line.text[0] == "-" and MASK in line.text:
                    yield diff.path, line.old, True
