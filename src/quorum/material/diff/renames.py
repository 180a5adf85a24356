"""Pairs added files with the deleted files that they came from."""

from collections import Counter
from collections.abc import Iterable

# A line that is in many files says nothing, and would make the search quadratic.
_MAX_FILES_PER_LINE = 20
_MAX_LINES_REMEMBERED = 300_000


class Origins:
    """Remembers files by their lines, to find which of them another file mostly repeats."""

    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._holders: dict[int, list[str]] = {}
        self._sizes: dict[str, int] = {}
        for path, data in files:
            if len(self._holders) > _MAX_LINES_REMEMBERED:
                continue
            lines = _lines(data)
            self._sizes[path] = sum(lines.values())
            for line in lines:
                holders = self._holders.setdefault(line, [])
                if len(holders) < _MAX_FILES_PER_LINE:
                    holders.append(path)

    def like(self, data: bytes) -> list[str]:
        """Return the files that share at least half of their text with this, the closest first."""
        lines = _lines(data)
        size, shared = sum(lines.values()), self._shared(lines)
        scores = {path: common / max(size, self._sizes[path]) for path, common in shared.items()}
        close = (path for path, score in scores.items() if score >= 0.5)
        return sorted(close, key=lambda path: (-scores[path], path))

    def repeated_in(self, data: bytes) -> bool:
        """Return whether this holds half of some file's text, whatever else it holds."""
        shared = self._shared(_lines(data))
        return any(common * 2 >= self._sizes[path] for path, common in shared.items())

    def _shared(self, lines: dict[int, int]) -> Counter[str]:
        shared: Counter[str] = Counter()
        for line, length in lines.items():
            for path in self._holders.get(line, ()):
                shared[path] += length
        return shared


def _lines(data: bytes) -> dict[int, int]:
    return {hash(line): len(line) for line in map(bytes.strip, data.split(b"\n")) if line}
