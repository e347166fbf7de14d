"""The spellings of a label that mean the same."""

import re
import unicodedata

from ladder.io import MISSING, cell_text, spelling_key

_WHOLE = re.compile(r"([+-]?(?:0|[1-9]\d{0,99}))(?:\.0*|,00?)?", re.ASCII)
#: What programs write for no label. 255 is -1 in an unsigned byte.
PLACEHOLDERS = ("-1", "-99", "-999", "-9999", "255")
DECIMAL_LABEL = re.compile(r"[+-]?(?:\d*[.,]\d+(?:e[+-]?\d+)?|\d+e[+-]\d+)", re.ASCII | re.I)
_NO_LABEL = re.compile(
    r"[-–—?._]*|(un|not)(sure|certain|clear|decided|known|label+ed|applicable|available)[?]*"
    r"|(i?don.?t|donot)know|can(.?t|not)tell|dunno|idk|noidea|nolabel|n\.a|tb[cd]|todo|skip(ped)?"
    r"|unbekannt|unsicher|unklar|inconnu|incertain|desconocido|不明"
)


def says_no_label(text: str) -> bool:
    """Whether a label is one of the words and marks that people type for want of one."""
    return (key := spelling_key(text)) in MISSING or bool(_NO_LABEL.fullmatch(key))


def is_unlabeled(text: str, marker: str | None) -> bool:
    marker = "-1" if marker is None else cell_text(marker)
    return text in ("", "nan", "NaN", "NAN") or canonical_label(text) == canonical_label(marker)


def canonical_label(text: str) -> str:
    return text if (whole := whole_label(text)) is None else str(whole)


def whole_label(text: str) -> int | None:
    """The whole number that a label spells. One with leading zeros is a name, not a number."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    if DECIMAL_LABEL.fullmatch(text) and "e" in text.lower():
        number = float(text.replace(",", "."))
        return int(number) if number.is_integer() else None
    return None
