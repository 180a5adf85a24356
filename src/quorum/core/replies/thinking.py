"""Removes the thinking that a server left at the start of a model's reply."""

import re

_WORD = r"(?:\w+[:_-])?(?:think|thought|reason|reflect|analysis|scratch|monologue)\w{0,12}"
# These cover <think>, <seed:think>, [THINK], Kimi's triangles, <|begin_of_thought|> and channels.
_OPENING = (
    rf"(?:<{_WORD}>|\[{_WORD}\]|◁{_WORD}▷|<\|(?:begin_of|start)_{_WORD}\|>|<\|channel\|?>{_WORD})"
)
_CLOSING = (
    rf"(?:</{_WORD}>|\[/{_WORD}\]|◁/{_WORD}▷|<\|end_(?:of_)?{_WORD}\|>"
    r"|<channel\|>|<\|channel\|>final\b)"
)
_FLAGS = re.DOTALL | re.IGNORECASE
_TAGGED = re.compile(rf"\s*<({_WORD})>.*?(?:</\1>|\Z)|\s*{_OPENING}.*?(?:{_CLOSING}|\Z)", _FLAGS)
# Some chat templates open the tag themselves, so the reply holds only its end.
_OPENED_BY_TEMPLATE = re.compile(rf"(?!\s*[{{`]).*?\n{_CLOSING}\n", _FLAGS)


def without_thinking(reply: str) -> str:
    """Return what follows the thinking. An answer inside the thinking is only a draft."""
    start = 0
    while block := _TAGGED.match(reply, start):
        start = block.end()
    if not start and (block := _OPENED_BY_TEMPLATE.match(reply)):
        # Thinking that opens after an object may follow the real answer, which has to stay.
        is_late = re.search(_OPENING, block[0].partition("{")[2], _FLAGS)
        start = 0 if is_late else block.end()
    return reply[start:]
