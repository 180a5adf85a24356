"""Removes the HTML, sometimes escaped, from publishers' titles and abstracts."""

import html
import re

_BLOCK = re.compile(r"</?(?:h\d|p|br|div|li|ul|ol|title|sec|jats:\w+)\b[^<>]*>", re.IGNORECASE)
_INLINE = re.compile(r"</?(?:i|b|u|em|strong|su[bp]|scp?|span|italic|bold|mml:\w+)\b[^<>]*>")


def plain(text: str) -> str:
    return _INLINE.sub("", _BLOCK.sub(" ", html.unescape(text))).strip()
