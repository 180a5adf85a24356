"""Seeded inputs: source files and findings."""

import os
import random
from functools import cache
from pathlib import Path

from rig.user import finding

FILE_BYTES = 5000


@cache
def _real_code():
    """Python's own library, since the cost of masking depends on what the text looks like."""
    modules = sorted(Path(os.__file__).parent.glob("*.py"))
    return "".join(module.read_text("ascii", "ignore") for module in modules)


def source_files(count):
    code, rng = _real_code(), random.Random(0)
    starts = (rng.randrange(len(code) - FILE_BYTES) for _ in range(count))
    return {
        f"package{n // 400}/part{n // 20}/module{n}.py": code[start : start + FILE_BYTES] + "\n"
        for n, start in enumerate(starts)
    }


def findings(count, *, vocabulary=5000, seed=0):
    """All on one line, so that their place keeps none of them apart."""
    rng = random.Random(seed)

    def words(length):
        return " ".join(f"w{rng.randrange(vocabulary)}" for _ in range(length))

    return [finding(words(8), detail=words(42)) for _ in range(count)]
