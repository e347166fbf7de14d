"""The text of one cell, made the same however it was typed or stored."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import count
from numbers import Integral, Real

import numpy as np

from ladder.base import Cell

#: Colour codes of a terminal, and characters of no width. Python and Polars both read the pattern.
INVISIBLE = "\\x1b\\[[0-9;]*m|[\\x00\u200b\ufeff]"
_INVISIBLE = re.compile(INVISIBLE)
#: The words of a tick box, and what spreadsheets in some languages save one as.
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "sí"), True),
    **dict.fromkeys(("false", "no", "n", "falsch", "nein", "faux", "non", "falso"), False),
}


def cell_text(cell: Cell) -> str:
    """A cell as text, without stray spaces. A missing value is "", and 3.0 is "3"."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, str):
        text = _INVISIBLE.sub("", cell).strip().replace("\r\n", "\n")
        return unicodedata.normalize("NFC", text)
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if isinstance(cell, Integral):
        return str(int(cell))
    if isinstance(cell, Real):
        number = float(cell)
        return "" if np.isnan(number) else str(int(number)) if number.is_integer() else repr(number)
    return "" if cell is None or str(cell) in ("<NA>", "NaT") else str(cell)


def truth_of(text: str) -> bool | None:
    """Return what a word such as `yes` or `FALSE` says, or None if it is no such word."""
    return _TRUTHS.get(text.lower()) if len(text) < 10 else None


def is_blank(cell: Cell) -> bool:
    """Return whether a cell is absent, or holds nothing but spaces and control characters."""
    return cell is None or (isinstance(cell, str) and not cell.strip(" \t\r\n\0\x1a\xa0"))


def loosely(text: str) -> str:
    """Return a comparison key that ignores case, extra spaces and final full stops.

    Full-width and ordinary forms of a character get the same key too.
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def spelling_key(text: str) -> str:
    """Return a key like that of `loosely`, without any space but one between two numbers."""
    return re.sub(r"(?<!\d) | (?!\d)", "", loosely(text))


def usual_spellings(
    counts: Mapping[str, int], key: Callable[[str], str] = spelling_key
) -> dict[str, str]:
    """Return for each text the commonest of those that differ only in case, spaces or width."""
    usual: dict[str, str] = {}
    ranked = sorted(counts, key=lambda text: (-counts[text], text.endswith("."), text.swapcase()))
    return {text: usual.setdefault(key(text), text) for text in ranked}


def distinct(cells: np.ndarray) -> tuple[list[Cell], np.ndarray]:
    """Return the distinct cells, and for each cell its index among them."""
    if cells.dtype != object:
        values, places = np.unique(cells, return_inverse=True)
        return values.tolist(), places
    seen: dict[Cell, int] = defaultdict(count().__next__)
    places = np.fromiter(map(seen.__getitem__, cells.tolist()), np.int64, len(cells))
    return list(seen), places
