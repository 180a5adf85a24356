"""Runs the benchmarks, and prints a Markdown table. Exits 1 if a figure misses its target."""

import argparse
import gc
import os
import sys
import time
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from rig import network

_SHARED = ("run", "measuring", "corpus")
# Each other file in this folder is a benchmark, whose `measure` yields figures.
BENCHMARKS = sorted(f.stem for f in Path(__file__).parent.glob("*.py") if f.stem not in _SHARED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(BENCHMARKS)}")
    network.go_offline()
    # The scripted models share this process with the clock, and must not hold it up.
    sys.setswitchinterval(0.0005)
    load, started, missed = os.getloadavg()[0], time.monotonic(), False
    print("| Benchmark | Figure | Measured | Baseline | Result | At most | Holds |")
    print("|---|---|--:|--:|--:|--:|---|", flush=True)
    for name in names:
        benchmark = import_module(name)
        # Or a long collection in this process would pass for the product's time.
        gc.freeze()
        for figure in benchmark.measure():
            print(f"| `{name}` | {' | '.join(figure.cells())} |", flush=True)
            missed |= figure.missed
    seconds = time.monotonic() - started
    print(f"\n{os.cpu_count()} cores, load {load:.1f} at the start, {seconds:.0f} s in all.")
    return missed


if __name__ == "__main__":
    sys.exit(main())
