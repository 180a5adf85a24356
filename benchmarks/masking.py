"""How much ordinary code is masked, and that masking is linear. The lines go to stderr."""

import sys
import sysconfig
from pathlib import Path

from measuring import Figure, side_by_side, timed

from quorum.core.masking import mask

TEST_FOLDERS = {"test", "tests", "testing", "idle_test"}
NEAR_MISSES = [
    *(b"password=)", b'password="', b"password: ", b"secret>", b"key.", b"('a1234567',", b"://a:"),
    *(b" -p mysql", b"Bearer a.", b"kind: Secret\ndata:\n", b"eyJ", b"UFJJV" + b"A" * 30 + b" "),
]


def sources():
    """Python's standard library and the installed packages, without their tests."""
    roots = {Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")}
    for root in sorted(roots):
        for path in sorted(root.rglob("*.py")):
            if not {"site-packages", *TEST_FOLDERS} & set(path.relative_to(root).parts):
                yield path


def masked_lines():
    """Return the number of all lines, and the place and text of each masked one."""
    total, masked = 0, []
    for path in sources():
        data = path.read_bytes()
        pairs = list(zip(data.split(b"\n"), mask(data)[0].split(b"\n"), strict=True))
        total += len(pairs) - 1
        masked += [(path, n, was) for n, (was, now) in enumerate(pairs, 1) if was != now]
    return total, masked


def near_misses(size):
    return sum(timed(mask, piece * (size // len(piece))) for piece in NEAR_MISSES)


def measure():
    total, masked = masked_lines()
    for path, number, line in masked:
        print(f"{path}:{number}: {line.decode(errors='replace').strip()[:100]}", file=sys.stderr)
    what = f"Masked lines in each 20,000: {len(masked)} of {total:,} lines of Python"
    yield Figure(what, len(masked) / total * 20_000, None, 1, unit="")
    long, short = side_by_side(lambda: near_misses(40_000), lambda: near_misses(10_000), samples=3)
    yield Figure("Masking four times as much text that nearly matches the rules", long, short, 6)
