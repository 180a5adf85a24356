"""Checks and reads the paths that a caller names: a plan, a scope, and the `--path` folders."""

import os
import posixpath
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.masking import is_secret_path, mask_text
from quorum.core.system.paths import confine
from quorum.core.text import display_name
from quorum.core.text.decoding import decode_document
from quorum.material.files import open_regular
from quorum.material.limits import MB
from quorum.material.model import Document

PLAN_TEXT_NAME = "plan-text"
"""Findings cite a plan that has no file under this name."""


def locate_document(cwd: Path, root: Path, typed: str | None, what: str) -> Path | None:
    """Return where a plan or scope is, and refuse one that may not be read."""
    if typed is None:
        return None
    path = confine(cwd, typed, f"The {what} path")
    from_root = path.relative_to(root)
    if ".git" in from_root.parts or is_secret_path(typed) or is_secret_path(str(from_root)):
        raise UsageError(
            f"The {what} path {typed!r} leads to a file that may hold secrets",
            remedy=f"Keep the {what} in an ordinary text file",
            code="secret",
        )
    return path


def read_document(root: Path, path: Path | None, what: str) -> tuple[Document | None, int]:
    """Return the masked document and its number of redactions."""
    if path is None:
        return None, 0
    name = display_name(str(path.relative_to(root)))
    subject = f"The {what} {name!r}"
    try:
        file = open_regular(path)
    except OSError as error:
        raise UsageError(
            f"{subject} cannot be read: {error.strerror}",
            remedy="Give its path from the working folder",
        ) from None
    if file is None:
        raise UsageError(f"{subject} is not a regular file", remedy="Name a text file")
    with file:
        return _checked(name, file.read(MB + 1), subject, what)


def read_plan_text(text: str) -> tuple[Document, int]:
    """Return a plan that was given as text, under the same rules as one in a file."""
    return _checked(PLAN_TEXT_NAME, text.encode(errors="replace"), "The plan's text", "plan")


def _checked(name: str, data: bytes, subject: str, what: str) -> tuple[Document, int]:
    if len(data) > MB:
        remedy = "Shorten it, or split it in two"
        raise UsageError(f"{subject} is over the limit of 1 MB", remedy=remedy, code="limit")
    text = decode_document(data)
    if "\0" in text:
        raise UsageError(f"{subject} is not text", remedy="Save it as plain text in UTF-8")
    if not text.strip():
        remedy = f"Write the {what} and save it, then try again"
        raise UsageError(f"{subject} is empty", remedy=remedy)
    text, redactions = mask_text(text, name)
    return Document(path=name, text=text), redactions


def paths_from_root(cwd: Path, root: Path, typed: tuple[str, ...]) -> tuple[str, ...]:
    """Return the typed folders as git spells them, or none if one is the whole project."""
    paths = {posixpath.normpath(posixpath.join(os.path.relpath(cwd, root), p)): p for p in typed}
    for path, given in paths.items():
        if posixpath.isabs(path) or path.partition("/")[0] == "..":
            raise UsageError(
                f"The path {given!r} is absolute or leads outside {root}",
                remedy="Give a relative path to a folder of the project",
                code="outside",
            )
    return () if "." in paths else tuple(sorted(paths))


def is_under(path: str, folders: tuple[str, ...]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)
