"""Decides which files no seat may see: secret files, and those that `.quorumignore` names."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.masking import is_secret_path
from quorum.core.text import decode_document
from quorum.git.client import Git
from quorum.material.files import open_regular
from quorum.material.limits import MB
from quorum.material.source.listing import SUBMODULE, Entry, is_unsafe

IGNORE_FILE = ".quorumignore"


class Exclusions:
    """Applies every version of `.quorumignore`, so that a change cannot uncover a hidden file."""

    def __init__(self, *, before: bytes, in_change: bytes, local: bytes) -> None:
        reasons: dict[bytes, str] = {}
        for rules, reason in (
            (before, "ignored"),
            (in_change, "hidden-by-change"),
            (local, "ignored"),
        ):
            reasons.setdefault(rules, reason)
        self._rules = [(_matcher(rules), reason) for rules, reason in reasons.items() if rules]

    def reason(self, path: str) -> str | None:
        if is_unsafe(path):
            return "unsafe-path"
        if is_secret_path(path):
            return "secret"
        if not self._rules or path == IGNORE_FILE:
            return None
        return next((reason for matches, reason in self._rules if matches(path)), None)


def stored_rules(git: Git, files: Mapping[str, Entry]) -> bytes:
    entry = files.get(IGNORE_FILE)
    if entry is None or entry.mode == SUBMODULE or not entry.blob:
        return b""
    return git.run("cat-file", "blob", entry.blob)


def local_rules(root: Path) -> bytes | None:
    """Return the working tree's rules. Refuse unreadable ones, which could hide any file."""
    try:
        if file := open_regular(root / IGNORE_FILE):
            with file:
                if len(rules := file.read(MB + 1)) <= MB:
                    return rules
    except FileNotFoundError:
        return None
    except OSError:
        pass
    raise UsageError(
        f"{root / IGNORE_FILE} cannot be read",
        remedy="Make it a regular, readable file of at most 1 MB, not a link",
    )


def _matcher(rules: bytes) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    lines = []
    for line in decode_document(rules).split("\n"):
        # As in git, a malformed pattern matches nothing.
        with suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            lines.append(line)
    return GitIgnoreSpec.from_lines(lines).match_file
