"""Finds the values of a Kubernetes Secret, which are secret whatever their names."""

import re
from collections.abc import Iterator

from quorum.core.masking.matcher import Finders
from quorum.core.masking.values import Span, is_reference

_KIND = re.compile(rb"""^([ -]*+)"?kind"?: ["']?Secret["']?,?[ \r]*+(?:#.*)?$""", re.MULTILINE)
_BOUNDARY = re.compile(rb"^(?:---| *+- (?=apiVersion:|kind:))", re.MULTILINE)
_DATA = re.compile(
    rb"""^( *+)"?(?:data|stringData)"?:[ {\r]*+\n((?:\1 .*+\n?|\r?\n)*+)""", re.MULTILINE
)
_LINE = re.compile(rb"^( *+)([^\r\n]+)", re.MULTILINE)
_ENTRY = re.compile(rb"""["']?[\w.-]++["']?: ++(?:"(.*)"|'(.*)'|([^\s|>#]\S*(?: [^\s#]\S*)*))""")


def _secrets(data: bytes) -> Iterator[Span]:
    if not _KIND.search(data):
        return
    starts = [0, *(found.start() for found in _BOUNDARY.finditer(data))]
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        # A reference to a Secret has a `kind` too, but no `data` beside it.
        depths = {len(kind[1]) for kind in _KIND.finditer(data, start, end)}
        for block in _DATA.finditer(data, start, end):
            if len(block[1]) in depths:
                spans = _values(data, *block.span(2))
                yield from (span for span in spans if _is_literal(data[slice(*span)]))


def _values(data: bytes, start: int, end: int) -> Iterator[Span]:
    depth = None
    for line in _LINE.finditer(data, start, end):
        depth = depth or len(line[1])
        if len(line[1]) > depth:
            yield line.span(2)
        elif entry := _ENTRY.match(data, *line.span(2)):
            yield entry.span(entry.lastindex or 0)


def _is_literal(value: bytes) -> bool:
    return bool(value) and not is_reference(value)


FINDERS: Finders = {rb"""kind"?: ["']?Secret""": _secrets}
