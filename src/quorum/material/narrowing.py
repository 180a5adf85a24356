"""Applies `--only` and `--exclude`, which narrow the diff and leave the snapshot whole."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.material.documents import is_under, paths_from_root
from quorum.material.model import Selection


class Narrowing:
    def __init__(self, selection: Selection, cwd: Path, root: Path) -> None:
        self.only = paths_from_root(cwd, root, selection.only)
        self.globs = tuple(dict.fromkeys(selection.exclude))
        self._is_excluded = _matcher(self.globs) if self.globs else None
        self._working_folder = f"{os.path.relpath(cwd, root)}/"

    def keeps(self, path: str) -> bool:
        if self.only and not is_under(path, self.only):
            return False
        spellings = (path, path.removeprefix(self._working_folder))
        return not (self._is_excluded and any(map(self._is_excluded, spellings)))


def _matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    patterns = [re.sub(r"^\./", "/", glob.strip()) for glob in globs]
    for glob, pattern in zip(globs, patterns, strict=True):
        try:
            usable = any(
                p.include is not None for p in GitIgnoreSpec.from_lines([pattern]).patterns
            )
        except (ValueError, re.error):
            usable = False
        if not usable:
            raise UsageError(
                f"`--exclude` cannot take {glob!r}",
                remedy="Give a pattern as in .gitignore, such as '*.snap' or docs/",
            )
    return GitIgnoreSpec.from_lines(patterns).match_file
