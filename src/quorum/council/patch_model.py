"""Defines a patch as a seat writes it, and as a reader sees it once it has been tested."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from quorum.core.replies.answers import ModelOutput, ReplyKind, closed_object

PatchStatus = Literal["cures", "fails", "untested"]
_TEXT = {"type": "string"}


class Replacement(ModelOutput):
    path: str
    old: str
    new: str


class Proposal(ModelOutput):
    row: str
    edits: list[Replacement]


class Patches(ReplyKind):
    patches: list[Proposal]

    served_by_helper: ClassVar[bool] = True
    wire_schema: ClassVar[dict[str, Any]] = closed_object(
        patches={
            "type": "array",
            "items": closed_object(
                row=_TEXT,
                edits={"type": "array", "items": closed_object(path=_TEXT, old=_TEXT, new=_TEXT)},
            ),
        }
    )


class LineEdit(BaseModel, frozen=True):
    """Replaces whole lines of a reviewed file. Lines end in LF here, whatever the file uses."""

    path: str
    line: int
    """The number of the first line of `old`. If `old` is empty, `new` goes before this line."""
    old: str
    new: str


class Patch(BaseModel):
    """A row's patch, and what its test showed. Its JSON is public."""

    row: str
    status: PatchStatus
    reason: str
    """A sentence that says why the patch has its status."""
    output: str = ""
    """The end of what the proof or the check printed, if the patch failed there."""
    diff: str = ""
    """This is empty, like `edits`, if the seat's edits could not be used."""
    edits: list[LineEdit] = []
