"""Texts without the HTML that a mailbox or a web page leaves in them."""

import html
import re
from html.entities import codepoint2name

from ladder.base import StateDict

_ELEMENTS = (
    "a|b|big|blockquote|body|br|center|code|div|em|font|h[1-6]|hr|html|i|img|li|link|meta|[ovw]:\\w+"
    "|ol|p|pre|section|small|span|strong|sub|sup|table|tbody|td|th|thead|tr|u|ul|!doctype|\\?xml"
)
#: HTML is matched by a pattern, because an exported tokenizer cannot hold a parser.
_MARKUP = (
    r"(?i)<(style|script|head)\b(?:(?!<\1\b)[\s\S])*?</\1>|<!--(?:(?!<!--)[\s\S])*?-->"
    rf"|</?({_ELEMENTS})(\s[^<>]*|/)?>"
)


def plain_text(text: str) -> str:
    """Return a text with its HTML tags removed and its entities decoded."""
    if "<" not in text and "&" not in text:
        return text
    plain = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), re.sub(_MARKUP, " ", text))
    return text if plain == text else " ".join(plain.split())


def markup_normalizers() -> list[StateDict]:
    """Return `tokenizer.json` steps that do what `plain_text` does, for HTML 4's entities."""
    names = {**codepoint2name, 39: "apos"}
    entities = sorted(names, key=lambda code: code == ord("&"))
    changes = [(_MARKUP, " ")]
    changes += [(f"&({names[code]}|#0*{code}|#(?i:x0*{code:x}));", chr(code)) for code in entities]
    return [{"type": "Replace", "pattern": {"Regex": old}, "content": new} for old, new in changes]
