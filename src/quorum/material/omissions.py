"""The receipt's words for each file that the seats were not given."""

from quorum.material.changes import Change, secret_reason
from quorum.material.files import display_name
from quorum.material.kinds import is_generated
from quorum.material.limits import Limits
from quorum.material.listing import SUBMODULE
from quorum.material.model import Omission
from quorum.material.parts import PART_BYTES
from quorum.material.sides import Sides

_DETAILS = {
    "copied-secret": "it repeats the content of a secret file; read it yourself",
    "dirty-submodule": "it holds uncommitted work; commit that, or review it from inside",
    "hidden-by-change": "the change itself adds the .quorumignore pattern; land the pattern first",
    "nested-repository": "a repository of its own; review it from inside, or git-ignore it",
    "not-fetched": "this partial clone lacks its content; `git diff` on the change fetches it",
    "secret-code": "a program with the name of a secret file; read it yourself",
    "special-file": "a FIFO, socket or device",
    "unmerged": "resolve the conflict and stage the file",
    "unreadable": "check its permissions",
    "unsafe-path": "git itself would refuse to check this path out",
    "unusable-name": "the file system cannot hold this name, or takes it for another file's",
}


def omissions(changes: list[Change], limits: Limits, max_parts: int) -> list[Omission]:
    size = f"{max_parts} x {PART_BYTES // 1024} KB"
    details = _DETAILS | {
        "too-large": limits.too_large,
        "max-parts": f"over the diff's limit of {size}; raise `--max-parts`, or use `--path`",
    }
    return [
        Omission(path=display_name(c.path), reason=c.omitted, detail=details.get(c.omitted))
        for c in changes
        if c.omitted
    ]


def whole_project_files(sides: Sides) -> list[Change]:
    """With no diff, every file counts as delivered if it is in the snapshot."""
    files = []
    for path, entry in sorted(sides.new.items()):
        reason = sides.hiding.reason(path) or entry.problem
        if reason == "secret":
            reason = secret_reason(path)
        elif reason == "too-large" and is_generated(path):
            reason = "generated"
        if sides.is_selected(path) and (reason or entry.mode != SUBMODULE):
            files.append(Change(path, None, entry, omitted=reason))
    return files
