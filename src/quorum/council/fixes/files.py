"""Finds and reads a file that a patch may change, and makes its edited text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Self

from pydantic import BaseModel

from quorum.core.errors import UsageError
from quorum.core.masking import is_secret_path
from quorum.core.text import one_line
from quorum.core.text.decoding import decode
from quorum.council.patch_model import LineEdit
from quorum.material.exclusions import ignore_files
from quorum.material.notebooks import is_notebook

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Unusable(UsageError):
    """A patch cannot be made in the files that it names."""

    code = "bad_patch"

    def __init__(self, cause: str) -> None:
        super().__init__(cause, remedy="Review the project again, or make the change by hand")


class TextFile(BaseModel):
    text: str
    """The text keeps its line ends, and starts with its byte-order mark if it has one."""
    encoding: str

    @classmethod
    def read(cls, data: bytes, path: str) -> Self:
        read = decode(data)
        file = cls(text=("\ufeff" if read.mark else "") + read.text, encoding=read.encoding)
        if "\0" in file.text or file.text.encode(file.encoding, "replace") != data:
            raise Unusable(f"{path} is not plain text")
        return file

    @property
    def plain(self) -> str:
        return with_lf(self.text)

    def edited(self, edits: Iterable[LineEdit]) -> bytes:
        """Return the file's bytes after these edits, which must not overlap."""
        lines = lines_of(self.text)
        for edit in sorted(edits, key=lambda edit: -edit.line):
            replaced = span(edit)
            if with_lf("".join(lines[replaced])) != edit.old:
                raise Unusable(f"Line {edit.line} of {edit.path} is not the one that was reviewed")
            lines[replaced] = new_lines(edit, lines)
            try:
                edit.new.encode(self.encoding)
            except UnicodeEncodeError:
                cause = f"{edit.path} is saved as {self.encoding}, which cannot hold the new text"
                raise Unusable(cause) from None
        return "".join(lines).encode(self.encoding)


def locate(root: Path, path: str) -> Path:
    """Return the file that a patch names, if it is an ordinary one that the seats may read."""
    parts, shown = PurePosixPath(path).parts, one_line(path, 200)
    if not parts or path.startswith("/") or ".." in parts:
        raise Unusable(f"{shown} is outside the project")
    if is_secret_path(path):
        raise Unusable(f"{shown} is a secret file")
    if ignore_files([path]):
        raise Unusable(f"{shown} decides what is hidden from the seats")
    if is_notebook(path):
        raise Unusable(f"{shown} is a notebook, of which the seats see only the code")
    file = root
    for part in parts:
        # Names are compared exactly, since on a Mac two spellings could reach one file twice.
        if not file.is_dir() or part not in os.listdir(file):
            raise Unusable(f"{shown} does not exist, or is hidden from the seats")
        file /= part
        if file.is_symlink():
            raise Unusable(f"{shown} is reached through a link")
    if not file.is_file():
        raise Unusable(f"{shown} is not a regular file")
    return file


def lines_of(text: str) -> list[str]:
    """Split as git does: only LF ends a line, and each line keeps its end."""
    return _LINE.findall(text)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def span(edit: LineEdit) -> slice:
    """Return the indexes of the lines that an edit replaces."""
    return slice(edit.line - 1, edit.line - 1 + len(lines_of(edit.old)))


def new_lines(edit: LineEdit, lines: list[str]) -> list[str]:
    """Return an edit's new lines, ending as the nearest line of the file does."""
    nearest = next((line for line in reversed(lines[: edit.line]) if line.endswith("\n")), "")
    return lines_of(edit.new.replace("\n", "\r\n") if nearest.endswith("\r\n") else edit.new)
