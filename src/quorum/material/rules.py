"""Reads the team's review rules. They come from the base, so a change cannot write its own."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from quorum.core.masking import mask_text
from quorum.core.text import display_name, one_line
from quorum.core.text.decoding import decode_document
from quorum.material.file_types import is_binary
from quorum.material.model import Document
from quorum.material.source.listing import LINK, SUBMODULE, Entry, read_tree
from quorum.material.source.reader import SourceReader
from quorum.material.targets import Target

RULE_FILES = (
    "REVIEW.md",
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    ".cursor/BUGBOT.md",
    ".github/copilot-instructions.md",
)
_MAX_BYTES = 16 * 1024
_CUT = "\n[The rules are cut here, at their limit of 16 KB.]"
_MAX_LINKS = 4
_MAX_IMPORT_DEPTH = 5
# As in Claude Code, an `@` inside code imports nothing.
_IMPORT = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|(?<![^\s(*])@((?:\\ |[^\s`])+)")


@dataclass
class Rules:
    documents: list[Document] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_rules(reader: SourceReader, target: Target, changed: Iterable[str]) -> Rules:
    """Return the rules at the root and above each changed file, nearest first."""
    if not target.whole_project:
        files = reader.old
    else:
        files = read_tree(reader.git, target.head) if target.head else reader.new
    texts: dict[str, str] = {}
    seen: set[str] = set()
    unfetched: set[str] = set()
    # The next file is last, so that each is followed by the files that it imports.
    waiting = [(path, 0) for path in reversed(_candidates(changed))]
    while waiting:
        path, depth = waiting.pop()
        if path in files and not reader.is_fetched(files[path]):
            unfetched.add(path)
        if path in seen or path not in files or not (text := _text(reader, files, path)).strip():
            continue
        seen.add(path)
        # CLAUDE.md is often a link to AGENTS.md, or a copy of it.
        texts.setdefault(text, display_name(path))
        if depth < _MAX_IMPORT_DEPTH:
            waiting += reversed([(imported, depth + 1) for imported in _imports(path, text)])
    rules = _within_limit([Document(path=path, text=text) for text, path in texts.items()])
    if unfetched:
        rules.notes.append(
            f"The seats do not get the rules in {one_line(', '.join(sorted(unfetched)), 300)}, "
            "which this partial clone lacks. `git show` fetches such a file."
        )
    return rules


def _candidates(changed: Iterable[str]) -> list[str]:
    folders = {PurePosixPath(folder) for folder in {path.rpartition("/")[0] for path in changed}}
    above = {PurePosixPath(), *folders, *(up for folder in folders for up in folder.parents)}
    nearest_first = sorted(above, key=lambda folder: (-len(folder.parts), folder))
    return [str(folder / name) for folder in nearest_first for name in RULE_FILES]


def _imports(path: str, text: str) -> Iterator[str]:
    """Yield the paths that a file's `@` mentions may name. Only the project's files can match."""
    for named in filter(None, _IMPORT.findall(text)):
        name = named.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)*")
        yield posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def _text(reader: SourceReader, files: Mapping[str, Entry], path: str) -> str:
    """Return a file's masked text, or nothing if seats may not read it. Links are followed."""
    for _ in range(_MAX_LINKS):
        entry = files.get(path)
        if not entry or entry.problem or entry.mode == SUBMODULE or reader.reason_to_hide(path):
            break
        if files is reader.new:
            data = reader.snapshot.read(path) if path in reader.snapshot else b""
        else:
            data = b"".join(reader.contents([(path, entry)])) if reader.is_fetched(entry) else b""
        text = decode_document(data)
        if entry.mode != LINK:
            # A NUL comes from a slip, or from a line that PowerShell appended in UTF-16.
            return "" if is_binary(path, data) else mask_text(text.replace("\0", ""))[0]
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
    return ""


def _within_limit(documents: list[Document]) -> Rules:
    if sum(len(document.text.encode()) for document in documents) <= _MAX_BYTES:
        return Rules(documents)
    rules, room = Rules(), _MAX_BYTES - len(_CUT)
    for document in documents:
        data = document.text.encode()
        if len(data) >= room:
            start = data[:room].decode(errors="ignore")
            rules.documents.append(Document(path=document.path, text=start + _CUT))
            break
        rules.documents.append(document)
        room -= len(data)
    cut, *unsent = (document.path for document in documents[len(rules.documents) - 1 :])
    rest = f", and {one_line(', '.join(unsent), 300)} left out" if unsent else ""
    rules.notes.append(f"The team's rules are over 16 KB, so {one_line(cut)} is cut short{rest}.")
    return rules
