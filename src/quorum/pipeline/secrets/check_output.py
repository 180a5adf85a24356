"""Takes what a worker may not see out of a check's output, before the worker or the store gets it.

A check runs on the whole commit, so a failing test can print a value of any withheld file.
"""

import re
from collections.abc import Iterator

from quorum.core.masking import MASK, is_secret_path, safe_text
from quorum.core.text.decoding import decode
from quorum.pipeline.worktrees import Worktrees

_FILE_BYTES = 8 << 20
_SHORTEST_SECRET = 4
# Anything shorter from a hidden file, or from one end of a secret, is often an ordinary word.
_SHORTEST_TEXT = 8
# These are common values of settings, and a report cannot do without them.
_PLAIN_WORDS = frozenset(("true", "false", "null", "none", "test", "tests"))
# A line of base64 may end in `=`, and has no name.
_NAME = re.compile(r"""(?![A-Za-z0-9+/]+=+$)(?:export |[#;-] *)?["']?[\w./-]+["']? *[=:]""")
_BETWEEN_FIELDS = re.compile(r"""["',;|\t]""")
_BETWEEN_WORDS = re.compile(r"""[\s"',;:@/=]""")


def mask_output(worktrees: Worktrees, base: str, tree: str, output: str) -> str:
    secrets, hidden = {value.decode() for value in worktrees.secrets(tree)}, set[str]()
    for path, data in worktrees.withheld_files(base, tree, _FILE_BYTES):
        for line in map(str.strip, decode(data).text.splitlines()):
            if is_secret_path(path):
                secrets.update(_secret_values(line))
            else:
                parts = (line, _value(line), *_BETWEEN_FIELDS.split(line))
                hidden.update(part.strip() for part in parts)
    spans = [span for secret in secrets for span in _places_of_secret(secret, output)]
    for text in hidden:
        if len(text) >= _SHORTEST_TEXT:
            spans += [(start, start + len(text)) for start in _starts(text, output)]
    kept, position = list[str](), 0
    for start, end in sorted(spans):
        if start > position or not kept:
            kept.append(output[position:start])
        position = max(position, end)
    return safe_text(MASK.join([*kept, output[position:]]))


def _value(line: str) -> str:
    """Return a line without the name that leads it, or the whole line if it has no name."""
    name = _NAME.match(line)
    return line[name.end() :].strip("\"', ") if name else line


def _secret_values(line: str) -> list[str]:
    value = _value(line)
    if line.startswith("#") and value == line:
        return []
    # A password may be one word of an address, or of a line of `.netrc`.
    return [value, *_BETWEEN_WORDS.split(value)]


def _places_of_secret(secret: str, output: str) -> Iterator[tuple[int, int]]:
    if len(secret) >= _SHORTEST_TEXT:
        # Test runners cut the middle out of a long value, so each end is looked for by itself.
        for start in _starts(secret[:_SHORTEST_TEXT], output):
            yield start, start + _common(secret, output[start : start + len(secret)])
        for start in _starts(secret[-_SHORTEST_TEXT:], output):
            end = start + _SHORTEST_TEXT
            yield end - _common(secret[::-1], output[max(0, end - len(secret)) : end][::-1]), end
    elif len(secret) >= _SHORTEST_SECRET and secret.lower() not in _PLAIN_WORDS:
        whole_word = rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
        yield from (found.span() for found in re.finditer(whole_word, output))


def _starts(text: str, output: str) -> Iterator[int]:
    start = -1
    while (start := output.find(text, start + 1)) >= 0:
        yield start


def _common(one: str, other: str) -> int:
    """Return the length of the start that two texts share."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
