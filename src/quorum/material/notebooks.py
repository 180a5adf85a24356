"""Shows a Jupyter notebook as its cells' code, without the outputs.

Each line of a cell keeps the number that it has in the file, and the lines between cells are
blank. So a citation of what a seat read is also a citation of the file itself.
"""

import json
import re
from collections.abc import Iterator

from quorum.core.text.decoding import decode_source

_MARK = "# %%"
_TEXT_LINE = re.compile(r".*\n|.+")
_SOURCE_KEY = re.compile(r'"source"\s*:\s*')
_LIST_START = re.compile(r"\[\s*")
_INLINE_IMAGE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def as_code(data: bytes) -> bytes:
    """Return the cells. A file that is not a well-formed notebook is returned as it is."""
    lines: list[str] = []
    try:
        for number, kind, source in _cells(decode_source(data).text):
            lines += [""] * (number - 2 - len(lines))
            lines += _cell_lines(kind, source)
    except (ValueError, LookupError, TypeError, RecursionError):
        return data
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def cell_lines(text: str) -> dict[int, str]:
    """Number a shown notebook's lines, without the blank ones that stand for outputs."""
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(_TEXT_LINE.findall(text), 1):
        while line.startswith(_MARK) and lines and lines[-1][1] == "\n":
            lines.pop()
        lines.append((number, line))
    return dict(lines)


def _cells(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield the number of each cell's first line, its kind and its text."""
    keys = _SOURCE_KEY.finditer(text)
    decoder = json.JSONDecoder()
    number, position = 1, 0
    for cell in json.loads(text)["cells"]:
        # Outputs and metadata can have a key of the same name.
        key = next(
            (k for k in keys if decoder.raw_decode(text, k.end())[0] == cell["source"]), None
        )
        if key:
            start = (_LIST_START.match(text, key.end()) or key).end()
            number, position = number + text.count("\n", position, start), start
        yield number, cell["cell_type"], "".join(cell["source"])


def _cell_lines(kind: str, source: str) -> list[str]:
    lines = [line.rstrip("\r\n") for line in _TEXT_LINE.findall(source)]
    if kind == "code":
        return [_MARK, *lines]
    # Prose is commented out, so that every other line is known to be code.
    prose = (f"# {_INLINE_IMAGE.sub('...', line)}".rstrip() for line in lines)
    return [f"{_MARK} [{'markdown' if kind == 'markdown' else 'raw'}]", *prose]
