"""Keeps each row's newest patch with its run, and shows it as far as the gate allows."""

from pydantic import BaseModel, ValidationError
from sqlalchemy import select

from quorum.council.anonymity import redactor
from quorum.council.fixes.files import TextFile
from quorum.council.patch_model import Patch
from quorum.council.records import Run
from quorum.council.view.result import Result
from quorum.council.view.seats import total_usage
from quorum.store.database import damaged, reading, writing
from quorum.store.tables.council import patches

_WITHHELD = "Its text names a seat, so it is withheld until the run is resolved."


class StoredPatch(BaseModel):
    """This is a stored format: add fields only with defaults."""

    patch: Patch
    call_id: int
    files: dict[str, TextFile] = {}
    """The masked files that the edits were made in."""


def save_patch(run_id: str, stored: StoredPatch) -> None:
    key = {"run_id": run_id, "row_id": stored.patch.row}
    with writing() as db:
        db.execute(patches.delete().filter_by(**key))
        db.execute(patches.insert().values(**key, record=stored.model_dump_json()))


def load_patches(run_id: str) -> dict[str, StoredPatch]:
    query = select(patches.c.row_id, patches.c.record).where(patches.c.run_id == run_id)
    try:
        with reading() as db:
            return {row: StoredPatch.model_validate_json(text) for row, text in db.execute(query)}
    except ValidationError:
        raise damaged(f"the patches of the run {run_id} cannot be read") from None


def add_patches(result: Result, run: Run) -> Result:
    """Give the result the patches of the rows that it shows, and count their cost."""
    if run.fix_calls:
        stored = load_patches(run.id)
        found = [stored[row.id].patch for row in result.rows if row.id in stored]
        result.patches = found if run.gate == "open" else [_anonymous(each, run) for each in found]
        result.usage = result.usage and total_usage(run.calls + run.fix_calls)
    return result


def _anonymous(patch: Patch, run: Run) -> Patch:
    redact = redactor(run)
    words = {"reason": redact(patch.reason), "output": redact(patch.output)}
    # Redacted code would not be the code that was tested, so such a patch is withheld whole.
    if any(redact(edit.new) != edit.new for edit in patch.edits):
        return patch.model_copy(update=words | {"reason": _WITHHELD, "diff": "", "edits": []})
    return patch.model_copy(update=words)
