"""Tells which parts of a text are settings, as opposed to code or prose."""

import re
from bisect import bisect_right
from collections.abc import Iterator

_SETTINGS_NAME = re.compile(
    r"(?:\.(?:ya?ml|toml|ini|cfg|cnf|conf|config|properties|json[c5]?|xml|plist|tfvars|service"
    r"|xcconfig)"
    r"|(?:^|\.)env(?:[._-](?:example|sample|template|dist|local|dev|test|prod)\w*)*"
    r"|^(?:\.?(?:git)?config|credentials|environment))"
    r"(?:\.(?:example|sample|template|dist|default|local|bak|orig|old|in|j2|jinja2?|te?m?pl|erb))*\Z"
)
_COMMON_CODE = (".py", ".js", ".ts", ".tsx", ".go", ".rs", ".java", ".c", ".h", ".cpp")
# In a translation, `password` names a label.
_TRANSLATION = re.compile(
    r"(?:^|/)(?:(?:_?locales?|i18n|l10n|lang|translations?)/|messages[._]|strings\.xml)"
)
FENCE_HINT = rb"```(?:ya?ml|toml|ini|conf|properties|json[c5]?|env|dotenv)\r?\n"
_FENCED = re.compile(FENCE_HINT + rb"((?:[^`]|`(?!``))*+)")
# Masking must not hide a command or a dependency from review, whatever its name.
_JSON_CODE = re.compile(
    rb'"(?:scripts|bin|\w{0,20}[dD]ependencies|overrides|resolutions)": ?\{'
    rb'(?:[^"{}]|"(?:[^"\\]|\\.)*+")*+'
)
_YAML_CODE = re.compile(
    rb"^([ -]*+)(?:run|\w{0,20}script|commands?|cmds?|shell|entrypoint|args):.*", re.MULTILINE
)
_NEXT_LINE = re.compile(rb"\s*\n( *+(?:- )?).*")


class Regions:
    """Holds the offsets at which settings start and stop, in turn."""

    def __init__(self, data: bytes, path: str, *, has_fences: bool) -> None:
        if is_settings_file(path):
            self._edges = [0, *_code(data, path.lower())]
        else:
            blocks = _FENCED.finditer(data) if has_fences else ()
            self._edges = [edge for block in blocks for edge in block.span(1)]

    def __bool__(self) -> bool:
        return bool(self._edges)

    def __contains__(self, offset: int) -> bool:
        return bisect_right(self._edges, offset) % 2 == 1


def is_settings_file(path: str) -> bool:
    if (path := path.lower()).endswith(_COMMON_CODE):
        return False
    return bool(_SETTINGS_NAME.search(path.rpartition("/")[2])) and not _TRANSLATION.search(path)


def _code(data: bytes, path: str) -> Iterator[int]:
    if ".json" in path:
        for found in _JSON_CODE.finditer(data):
            yield from found.span()
        return
    position = 0
    while key := _YAML_CODE.search(data, position):
        position = key.end()
        while (line := _NEXT_LINE.match(data, position)) and len(line[1]) > len(key[1]):
            position = line.end()
        yield from (key.start(), position)
