"""Lays out plain tables that fit the terminal, or 80 columns where there is none."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from quorum.core.text import one_line

DEFAULT_WIDTH = 80
NARROWEST_CLIPPED = 10
# A last column that is wider than this holds sentences.
PROSE_WIDTH = 30
GAP = "  "


def lay_out(headings: list[str], rows: list[list[str]], clip: Sequence[str]) -> str:
    """Cut the columns named in `clip`, or wrap a last one of sentences.

    Columns that still do not fit follow in another table, beside the first column again.
    """
    cells = [headings, *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    terminal = shutil.get_terminal_size((0, 0)).columns
    room, columns = terminal or DEFAULT_WIDTH, range(len(widths))

    def width_of(chosen: Iterable[int]) -> int:
        return sum(widths[column] + len(GAP) for column in chosen) - len(GAP)

    def line(row: list[str], chosen: Iterable[int]) -> str:
        return GAP.join(_fitted(row[column], widths[column]) for column in chosen).rstrip()

    if not clip and widths[-1] > PROSE_WIDTH:
        lines = [line(row, columns) for row in cells]
        # In a pipe, each record stays whole and on one line, for `grep`.
        if terminal:
            indent = " " * min(width_of(columns[:-1]) + len(GAP), room // 2)
            lines = [textwrap.fill(each, room, subsequent_indent=indent) for each in lines]
        return "\n".join(lines)
    while clip and width_of(columns) > room:
        widest = max(map(headings.index, clip), key=widths.__getitem__)
        if widths[widest] <= NARROWEST_CLIPPED:
            break
        widths[widest] -= 1
    tables = [[0]]
    for column in columns[1:]:
        if len(tables[-1]) > 1 and width_of([*tables[-1], column]) > room:
            tables.append([0])
        tables[-1].append(column)
    return "\n\n".join("\n".join(line(row, table) for row in cells) for table in tables)


def _fitted(cell: str, width: int) -> str:
    too_long = cell_len(cell) > width
    return set_cell_size(cell, width - 1) + "…" if too_long else set_cell_size(cell, width)
