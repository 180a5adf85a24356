"""Names the code that decides what a file's copy holds. Any edit of it voids the earlier copies."""

import hashlib
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_RULES = (
    *("core/masking/*.py", "core/text/*.py", "git/client.py"),
    *("material/*.py", "material/source/*.py"),
)


def _read_version() -> str:
    files = sorted(path for pattern in _RULES for path in _PACKAGE.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    return f"{digest.hexdigest()}-{sys.hexversion}"


# This is read on import and not on first use, since a server can outlive an upgrade.
VERSION = _read_version()
