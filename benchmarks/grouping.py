"""Grouping by itself. Nothing in it is a fixed cost, so linear growth is about 10x."""

import time
import tracemalloc
from functools import partial

import corpus
from measuring import Figure, side_by_side

from quorum import Finding, group_findings


def measure():
    for kind, vocabulary in (("varied", 5000), ("alike", 30)):
        panels = [
            [Finding(**fields) for fields in corpus.findings(count, vocabulary=vocabulary)]
            for count in (800, 80)
        ]
        times = side_by_side(*(partial(seconds, panel) for panel in panels), samples=5)
        what = f"800 {kind} findings, against 80"
        yield Figure(f"{what}: CPU time", *times, None)
        yield Figure(f"{what}: memory allocated", *map(megabytes, panels), None, "MB")


def seconds(findings):
    started = time.process_time()
    group_findings(findings)
    return time.process_time() - started


def megabytes(findings):
    tracemalloc.start()
    group_findings(findings)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20
