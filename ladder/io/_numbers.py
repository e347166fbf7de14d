"""Reading a table's cells as numbers, in whichever way its owner writes them."""

import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from numbers import Real

import numpy as np

from ladder.base import BadInput, Cell
from ladder.io._cells import cell_text, distinct

MISSING = frozenset(
    {"", "na", "n/a", "nan", "-nan", "null", "<na>", "?", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "infinity": math.inf, "∞": math.inf}
_GROUPS = " '\u2019"
_PATTERNS = {
    mark: re.compile(
        rf"(?:(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPS}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_CURRENCIES = "$€£¥ "
_ENOUGH_EVIDENCE = 200

Where = Callable[[int, int], str]


def read_number(text: str, mark: str) -> float | None:
    """The number that `text` spells with this decimal mark, or None if it spells none."""
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("–", "-")
    text, sign, divisor = text.strip(_CURRENCIES), 1, 1
    if text.endswith("%"):
        text, divisor = text[:-1], 100
    if text.startswith("(") and text.endswith(")"):
        text, sign = text[1:-1], -1
    elif text.startswith(("+", "-")):
        text, sign = text[1:], -1 if text[0] == "-" else 1
    elif text.endswith("-"):
        text, sign = text[:-1], -1
    text = text.strip(_CURRENCIES)
    if text in _WORDS:
        return sign * _WORDS[text]
    if not _PATTERNS[mark].fullmatch(text):
        return None
    digits = re.sub(f"[{_other(mark)}{_GROUPS}]", "", text).replace(",", ".")
    return sign * float(digits) / divisor


class NumberReader:
    """Reads the blocks of one table, all with the same decimal mark.

    Args:
        mark: The decimal mark, or None to take it from the first cells that show it.
        point_is_usual: Whether 1.234 may be taken as a fraction when no other cell settles it.
    """

    def __init__(self, mark: str | None, *, point_is_usual: bool) -> None:
        self.mark = mark
        self.point_is_usual = point_is_usual

    def read(self, cells: np.ndarray, where: Where) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Return the numbers of a 2-D block of cells, and the other text of each column."""
        if self.mark is None:
            self.mark = self._find_mark(cells, where)
        if (numbers := self._plain_numbers(cells)) is not None:
            return numbers, {}
        numbers, texts = np.empty(cells.shape), {}
        for column in range(cells.shape[1]):
            if (plain := self._plain_numbers(cells[:, column])) is not None:
                numbers[:, column] = plain
                continue
            values, places = distinct(cells[:, column])
            parsed = [self.read_cell(value) for value in values]
            for place, (_, text) in enumerate(parsed):
                if text and self.mark and read_number(text, _other(self.mark)) is not None:
                    raise BadInput(
                        f"{where(int(np.argmax(places == place)), column)}: {text!r} does not fit "
                        f"the decimal mark of this table, {self.mark!r}. Write all numbers one "
                        "way, set `decimal`, or use `column_type` or `ignore_columns`."
                    )
            numbers[:, column] = np.array([number for number, _ in parsed])[places]
            if any(text for _, text in parsed):
                texts[column] = np.array([text for _, text in parsed], object)[places]
        return numbers, texts

    def _plain_numbers(self, cells: np.ndarray) -> np.ndarray | None:
        """The quick way, for text that is all simple numbers and blanks."""
        with suppress(TypeError, ValueError):
            flat = cells.ravel().tolist()
            joined = "\0".join(flat)
            # Python would read 1_2 as 12, and the 1.234 of a German table as a fraction.
            if "_" in joined or _other(self.mark or ".") in joined:
                return None
            if self.mark == ",":
                flat = joined.replace(",", ".").split("\0")
            if "" in flat:
                flat = [text or "nan" for text in flat]
            return np.fromiter(map(float, flat), float, len(flat)).reshape(cells.shape)
        return None

    def read_cell(self, cell: Cell) -> tuple[float, str]:
        if isinstance(cell, Real):
            return float(cell), ""
        text = cell_text(cell)
        if text.lower() in MISSING:
            return math.nan, ""
        number = read_number(text, self.mark or ".")
        return (math.nan, text) if number is None else (number, "")

    def _find_mark(self, cells: np.ndarray, where: Where) -> str | None:
        votes = {".": 0, ",": 0}
        doubtful: dict[str, tuple[int, str]] = {}
        flat = cells.ravel().tolist()
        with suppress(TypeError):
            if "." not in (joined := "".join(flat)) and "," not in joined:
                return None
        for place, cell in enumerate(flat):
            if not isinstance(cell, str) or ("." not in cell and "," not in cell):
                continue
            fits = [mark for mark in votes if read_number(cell_text(cell), mark) is not None]
            if len(fits) == 2:
                doubtful.setdefault("," if "," in cell else ".", (place, cell))
            elif fits:
                votes[fits[0]] += 1
                if votes[fits[0]] >= _ENOUGH_EVIDENCE:
                    break
        if any(votes.values()):
            return max(votes, key=votes.__getitem__)
        if not doubtful:
            return None
        if self.point_is_usual and "," not in doubtful:
            return "."
        place, cell = doubtful.get(",") or doubtful["."]
        raise BadInput(
            f"{where(*divmod(place, cells.shape[1]))}: {cell.strip()!r} may be a fraction or a "
            "number in the thousands. Name the decimal mark, with `decimal=.` or `decimal=,`, or "
            "give a `column_type`."
        )


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def is_number(cell: Cell) -> bool:
    """With either decimal mark."""
    return any(read_number(cell_text(cell), mark) is not None for mark in ".,")
