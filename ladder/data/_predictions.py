"""Writing predictions as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np

from ladder.data._codec import Codec

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].", re.S)  # noqa: RUF001 (Excel takes the wide signs too.)
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]+", re.ASCII | re.I)


def write_predictions(
    out: TextIO, codec: Codec, chunks: Iterable[tuple[Sequence[str] | None, np.ndarray]]
) -> None:
    """Write a row for each row of the chunks, which pair ids or None with class probabilities."""
    writer = csv.writer(out, lineterminator="\n")
    classes = [_as_text(str(name)) for name in codec.classes]
    for number, (ids, probabilities) in enumerate(chunks):
        if number == 0:  # Not before the input has proved readable.
            first = [] if ids is None else [_as_text(codec.id_column or "id")]
            columns = [f"p_{name}" for name in codec.classes]
            writer.writerow([*first, "prediction", "confidence", *columns])
        values = np.asarray(probabilities)
        for row, best in enumerate(values.argmax(1).tolist()):
            cells = [f"{value:.7g}" for value in values[row].tolist()]
            first = [] if ids is None else [_as_text(ids[row])]
            writer.writerow([*first, classes[best], cells[best], *cells])


def _as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
