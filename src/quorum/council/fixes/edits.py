"""Turns a seat's replacements into edits of whole lines, and refuses the unsafe ones."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from quorum.core.masking import MASK
from quorum.core.text import inert
from quorum.council.fixes.files import TextFile, Unusable, lines_of, with_lf
from quorum.council.patch_model import LineEdit, Proposal

PATCH_CHARACTERS = 100_000


def read_proposal(
    proposal: Proposal, read: Callable[[str], TextFile]
) -> tuple[list[LineEdit], dict[str, TextFile]]:
    """Return the edits, and the files that they change as the seat saw them."""
    if sum(len(each.old) + len(each.new) for each in proposal.edits) > PATCH_CHARACTERS:
        raise Unusable(f"The patch is over the limit of {PATCH_CHARACTERS:,} characters")
    files: dict[str, TextFile] = {}
    texts: dict[str, str] = {}
    for replacement in proposal.edits:
        path, old = str(PurePosixPath(replacement.path)), with_lf(replacement.old)
        if path not in files:
            files[path] = read(path)
            texts[path] = files[path].plain
        if not old or old not in texts[path]:
            raise Unusable(f"The text to replace is not in {path}")
        if texts[path].find(old) != texts[path].rfind(old):
            raise Unusable(f"The text to replace occurs more than once in {path}")
        texts[path] = texts[path].replace(old, with_lf(replacement.new))
    edits = [edit for path in sorted(files) for edit in _edits(path, files[path], texts[path])]
    if not edits:
        raise Unusable("The patch changes nothing")
    for path, file in files.items():
        file.edited(edit for edit in edits if edit.path == path)
    return edits, {edit.path: files[edit.path] for edit in edits}


def _edits(path: str, file: TextFile, after: str) -> Iterator[LineEdit]:
    old, new = lines_of(file.plain), lines_of(after)
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            continue
        removed, added = "".join(old[start:end]), "".join(new[new_start:new_end])
        if MASK in removed + added:
            raise Unusable(f"Line {start + 1} of {path} would change or gain a masked secret")
        # The person who reads the diff must see all that it adds.
        if inert(added) != added:
            raise Unusable(f"The new text for {path} holds a control character")
        yield LineEdit(path=path, line=start + 1, old=removed, new=added)
