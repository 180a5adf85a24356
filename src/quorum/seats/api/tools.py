"""Runs the `api` seat's read, list and search tools inside the snapshot, with bounded output."""

import json
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError
from pydantic_core import SchemaError, SchemaValidator, core_schema

from quorum.core.replies.parser import describe_invalid
from quorum.core.system.paths import OLD_VERSIONS, resolve_inside
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text import one_line
from quorum.core.text.decoding import decode_source
from quorum.seats.model import CallProgress

_LONGEST_LINE = 2000
_LONGEST_HIT = 240
_SEARCHED_LENGTH = 1000
_SEARCH_SECONDS = 5
_NOTE_BYTES = 90
_SAMPLE_BYTES = 8000
_LONGEST_PATTERN = 300
_MOST_REPEATS = 100
_COUNTED_REPEAT = re.compile(r"\{([\d,\s]+)\}")


def _tool(name: str, description: str, *required: str, **types: str) -> dict[str, Any]:
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [
    _tool(
        "read",
        "Read a project file with line numbers: all of it, or `limit` lines from line `offset`.",
        "filePath",
        filePath="string",
        offset="integer",
        limit="integer",
    ),
    _tool("list", "List a folder of the project, by default its root.", path="string"),
    _tool(
        "search",
        "Find the lines that match a regular expression, in the project or under `path`.",
        "pattern",
        pattern="string",
        path="string",
    ),
]


class _Arguments(BaseModel):
    path: Annotated[str, BeforeValidator(lambda value: value or ".")] = Field(
        default=".", validation_alias=AliasChoices("filePath", "path", "file_path", "file")
    )
    offset: int | None = None
    limit: int | None = None
    pattern: str | None = Field(default=None, validation_alias=AliasChoices("pattern", "query"))


class _Refused(Exception):
    """The model is given this message in place of a result."""


class _Absent(_Refused):
    """The snapshot has no such path, which says nothing of whether the model can use its tools."""


@dataclass
class Tools:
    snapshot: Path
    progress: CallProgress
    reads_tried: int = 0
    reads_done: int = 0
    failed_calls: int = 0

    async def run(self, name: str, arguments: str, room: int) -> str:
        """Return a tool's result, or the model's mistake, in at most `room` bytes."""
        self.reads_tried += name == "read"
        try:
            return await self._dispatch(name, arguments, room)
        except _Absent as absence:
            self.reads_tried -= name == "read"
            return f"Error: {absence}."
        except _Refused as refusal:
            problem = str(refusal)
        except ValidationError as error:
            problem = f"bad arguments. {describe_invalid(error)}"
        except (ValueError, RecursionError):
            problem = "the arguments are not valid JSON"
        except OSError as error:
            problem = str(error.strerror)
        self.failed_calls += 1
        return f"Error: {problem}."

    async def _dispatch(self, name: str, arguments: str, room: int) -> str:
        given = _Arguments.model_validate(json.loads(arguments or "{}", strict=False) or {})
        match name:
            case "read":
                self.progress.on_activity(f"reading {one_line(self._relative(given.path), 60)}")
                return await run_quick(self._read, given, room)
            case "list":
                self.progress.on_activity("listing files")
                return await run_quick(self._list, given, room)
            case "search":
                self.progress.on_activity("searching")
                return await run_slow(self._search, given, room)
        raise _Refused("the only tools are read, list and search")

    def _read(self, given: _Arguments, room: int) -> str:
        path = self._locate(given.path)
        if not path.is_file():
            raise _Refused("that is not a file; `list` shows a folder")
        lines = _lines(path)
        if lines is None:
            raise _Refused("that is a binary file")
        first = max(given.offset or 1, 1)
        if first > max(len(lines), 1):
            raise _Refused(f"the file has only {len(lines)} lines")
        chosen = lines[first - 1 :][: given.limit if (given.limit or 0) > 0 else None]
        longest = min(_LONGEST_LINE, room // 8)
        numbered = (f"{n}: {_clipped(line, longest)}" for n, line in enumerate(chosen, first))
        shown, whole = _fitted(numbered, room)
        name = path.relative_to(self.snapshot.resolve()).as_posix()
        self.progress.saw(name, range(first, first + len(shown)))
        if not whole:
            shown.append(f"[{len(lines)} lines in all; go on with offset {first + len(shown)}]")
        self.reads_done += 1
        return "\n".join(shown) or "[the file is empty]"

    def _list(self, given: _Arguments, room: int) -> str:
        with os.scandir(self._locate(given.path)) as entries:
            names = sorted(entry.name + "/" * entry.is_dir() for entry in entries)
        shown, whole = _fitted(names, room)
        if not whole:
            shown.append(f"[and {len(names) - len(shown)} more]")
        return "\n".join(shown) or "[the folder is empty]"

    def _search(self, given: _Arguments, room: int) -> str:
        if not given.pattern:
            raise _Refused("`pattern` is required")
        matches = _line_matcher(given.pattern)
        if matches is None:
            raise _Refused("use a short, simple regular expression, without look-around")
        hits = self._hits(self._locate(given.path), matches, min(_LONGEST_HIT, room // 8))
        shown, whole = _fitted(hits, room)
        self.reads_done += any(not line.startswith("[") for line in shown)
        if not whole:
            shown.append("[there is more; narrow the pattern or the path]")
        return "\n".join(shown) or "[no line matches]"

    def _hits(self, start: Path, matches: Callable[[str], bool], longest: int) -> Iterator[str]:
        deadline = time.monotonic() + _SEARCH_SECONDS
        root = self.snapshot.resolve()
        for path in _files(start):
            if start == root and path.relative_to(root).parts[0].startswith(OLD_VERSIONS):
                continue
            # The empty line makes sure that the deadline is also checked for a file with no lines.
            for number, line in enumerate(_lines(path) or [""], 1):
                if time.monotonic() > deadline:
                    yield "[the search ran out of time; narrow the path]"
                    return
                if line and matches(line[:_SEARCHED_LENGTH]):
                    yield f"{path.relative_to(root)}:{number}: {_clipped(line, longest)}"

    def _locate(self, named: str) -> Path:
        relative = self._relative(named)
        # Models also write the root as `/`, and copy the `b/` of a diff's header.
        for reading in (relative, re.sub(r"\A[ab]?/", "", relative)):
            if (path := resolve_inside(self.snapshot, reading)) and path.exists():
                return path
        if resolve_inside(self.snapshot, relative) is None:
            raise _Absent("that path is outside the project; give one from its root, without `..`")
        raise _Absent("the project has no such file or folder")

    def _relative(self, named: str) -> str:
        path = Path(named)
        return str(path.relative_to(self.snapshot)) if path.is_relative_to(self.snapshot) else named


def _files(start: Path) -> Iterator[Path]:
    if start.is_file():
        yield start
    for folder, subfolders, names in os.walk(start):
        subfolders.sort()
        paths = (Path(folder, name) for name in sorted(names))
        yield from (path for path in paths if not path.is_symlink() and path.is_file())


def _lines(path: Path) -> list[str] | None:
    """Return a file's lines as the diff and the citations read them, or None if it is binary."""
    data = path.read_bytes()
    read = decode_source(data)
    if not read.is_wide and _looks_binary(data[:_SAMPLE_BYTES]):
        return None
    return read.text.replace("\r\n", "\n").removesuffix("\n").split("\n") if read.text else []


def _looks_binary(sample: bytes) -> bool:
    """One stray NUL is not enough, since anyone could add that to keep a file from review."""
    invalid = sample.decode(errors="replace").count("\ufffd")
    return b"\0" in sample and sample.count(0) + invalid > len(sample) / 10


def _clipped(line: str, longest: int) -> str:
    return line if len(line) <= longest else f"{line[:longest]} [line cut]"


def _fitted(lines: Iterable[str], room: int) -> tuple[list[str], bool]:
    """Return the lines that fit beside a closing note, and whether they are all of them."""
    shown: list[str] = []
    room -= _NOTE_BYTES
    for line in lines:
        room -= len(line.encode(errors="replace")) + 1
        if room < 0:
            return shown, False
        shown.append(line)
    return shown, True


def _line_matcher(pattern: str) -> Callable[[str], bool] | None:
    """Return a test for one line, or None if the pattern is invalid or too costly."""
    if len(pattern) > _LONGEST_PATTERN or _repeats(pattern) > _MOST_REPEATS:
        return None
    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except (SchemaError, UnicodeError):
        return None


def _repeats(pattern: str) -> int:
    """Return an upper bound on how much counted repeats multiply the pattern's size."""
    bounds = (re.findall(r"\d+", counts) for counts in _COUNTED_REPEAT.findall(pattern))
    return math.prod(max([1, *map(int, numbers)]) for numbers in bounds)
