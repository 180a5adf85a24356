"""Puts placeholders into the files of a git tree, and takes them out again."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from quorum.git.client import Git
from quorum.material.source.listing import SUBMODULE, Entry, read_tree
from quorum.pipeline.secrets import placeholders


@dataclass(frozen=True)
class TreeSecrets:
    """`hide` and `restore` change the index of the scratch git that they are given."""

    _plain_blobs: set[str] = field(default_factory=set)
    """These blobs were searched once and need no placeholder, so later searches skip them."""

    def values(self, git: Git, tree: str) -> set[bytes]:
        """Return the tokens and the lines of keys that a tree holds."""
        found = self._search(git, read_tree(git, tree))
        pairs = (pair for _, _, values in found for pair in values.items())
        return {value for placeholder, value in pairs if value != placeholder}

    def hide(self, git: Git, files: Mapping[str, Entry]) -> None:
        for path, shown, _ in self._search(git, files):
            _stage(git, path, files[path].mode, shown)

    def restore(
        self, git: Git, changed: Mapping[str, Entry], shown_trees: Iterable[Mapping[str, Entry]]
    ) -> dict[str, str]:
        """Give each changed file back the secrets that it had, under that path, in those trees.

        Return the reason for each file where that cannot be done.
        """
        known: dict[str, dict[bytes, bytes]] = {path: {} for path in changed}
        for files in shown_trees:
            earlier = {path: files[path] for path in changed.keys() & files.keys()}
            for path, _, values in self._search(git, earlier):
                known[path] |= values
        flaws = {}
        contents = git.blobs([entry.blob for entry in changed.values()], sys.maxsize)
        for (path, entry), data in zip(changed.items(), contents, strict=True):
            try:
                if (restored := placeholders.restore(data, known[path])) != data:
                    _stage(git, path, entry.mode, restored)
            except placeholders.Misplaced as flaw:
                flaws[path] = str(flaw)
        return flaws

    def _search(
        self, git: Git, files: Mapping[str, Entry]
    ) -> Iterator[tuple[str, bytes, dict[bytes, bytes]]]:
        """Yield the path of each file that needs a placeholder, and what `hide` makes of it."""
        paths = [
            path
            for path, entry in files.items()
            if entry.mode != SUBMODULE and entry.blob not in self._plain_blobs
        ]
        contents = git.blobs([files[path].blob for path in paths], sys.maxsize)
        for path, (shown, values) in zip(paths, map(placeholders.hide, contents), strict=True):
            if values:
                yield path, shown, values
            else:
                self._plain_blobs.add(files[path].blob)


def _stage(git: Git, path: str, mode: str, data: bytes) -> None:
    blob = git.run("hash-object", "-w", "--stdin", stdin=data).decode().strip()
    git.run("update-index", "--cacheinfo", f"{mode},{blob},{path}")
