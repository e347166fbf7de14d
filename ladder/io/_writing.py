"""Writing a table as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].", re.S)  # noqa: RUF001 (Excel takes the wide signs too.)
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]+", re.ASCII | re.I)


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Write a table that a spreadsheet opens safely."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    for row in rows:
        writer.writerow([_as_text(c) if isinstance(c, str) else f"{c:.7g}" for c in row])


def _as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
