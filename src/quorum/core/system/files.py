"""Writes a file so that a reader sees either the old one or the whole new one."""

import tempfile
from pathlib import Path


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(content)
        draft.chmod(mode)
        draft.replace(path)
