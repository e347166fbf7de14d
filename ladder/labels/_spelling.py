"""The spellings of a label that mean the same."""

import re
import unicodedata

from ladder.table import MISSING, cell_text, read_number, spelling_key, truth_of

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


def withdraws(text: str) -> bool:
    """Return whether a label is a word such as `unsure`, which withdraws an earlier label."""
    return bool(re.fullmatch(r"(un|not)(sure|certain|clear)[?]*", spelling_key(text)))


def is_unlabeled(text: str, marker: str | None) -> bool:
    """Return whether a label is blank or the `marker` for no label, which is -1 by default."""
    marker = "-1" if marker is None else cell_text(marker)
    return text in ("", "nan", "NaN", "NAN") or canonical_label(text) == canonical_label(marker)


def label_key(text: str) -> str:
    """Return a key that the spellings of one label share: `1.0`, `1`, `yes` and `TRUE`."""
    if (truth := truth_of(text)) is not None:
        return str(int(truth))
    return spelling_key(canonical_label(text))


def same_label(one: str, other: str) -> bool:
    """Return whether two texts are one class or one number."""
    if label_key(one) == label_key(other):
        return True
    first, second = ({read_number(text, mark) for mark in ".,"} for text in (one, other))
    return any(number is not None and abs(number) < 1e15 for number in first & second)


def canonical_label(text: str) -> str:
    """Return a whole number in its plainest spelling, and any other label as it is."""
    return text if (whole := whole_label(text)) is None else str(whole)


def whole_label(text: str) -> int | None:
    """Return the whole number that a label spells, or None if it spells none.

    A label with leading zeros is a name, not a number.
    """
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    if DECIMAL_LABEL.fullmatch(text) and "e" in text.lower():
        number = float(text.replace(",", "."))
        return int(number) if number.is_integer() else None
    return None
