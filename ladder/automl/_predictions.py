"""A model's predictions for a file, as a table."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ladder.automl._model import Model
from ladder.base import Cell, listed, logger
from ladder.config import ReadOptions
from ladder.io import Cells


def predictions_for(
    model: Model, path: Path, options: ReadOptions, *, flag_unusual: bool = False
) -> tuple[list[str], Cells]:
    """A header, and a row for each of the file's, which is read as they are taken."""
    preprocessor = model.preprocessor
    chunks = preprocessor.read(path, with_labels=False, options=options)
    first = next(chunks)  # So nothing is written unless the input can be read.

    def rows() -> Iterator[list[Cell]]:
        done, unusual = 0, []
        for chunk in itertools.chain([first], chunks):
            answers, flags = model.predictions(chunk.features)
            unusual += (done + 1 + np.flatnonzero(flags)).tolist()
            done += len(flags)
            for row, cells in enumerate(preprocessor.task.output_rows(answers)):
                ids = [] if chunk.ids is None else [chunk.ids[row]]
                yield [*ids, *cells, *["yes" if flags[row] else "no"] * flag_unusual]
        if unusual:
            logger.warning(
                f"{len(unusual)} of {done} rows are unlike anything in training, so their "
                f"predictions deserve doubt: rows {listed(unusual)}. `flag_unusual` marks them."
            )

    ids = [] if first.ids is None else [options.id_column or preprocessor.id_column or "id"]
    return [*ids, *preprocessor.task.output_columns(), *["unusual"] * flag_unusual], rows()
