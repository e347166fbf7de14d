"""Gathering everything that training reads into one unscaled source with numbered classes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ladder._errors import BadInput
from ladder._messages import logger
from ladder.data._datasets import Rows
from ladder.data._encoding._classes import Classes, ClassFinder, report_counts
from ladder.data._encoding._columns import coded, find_columns, require_numbers
from ladder.data._encoding._layout import Layout, arranged, find_layout
from ladder.data._read_options import ReadOptions
from ladder.data._readers import read_pieces
from ladder.data._readers._piece import Columns, Once, Order, Piece
from ladder.data._rows import stacked

MAX_TABLE_CELLS = 500_000_000


@dataclass(frozen=True)
class Gathered:
    """Training data, channels first. `pieces` are what it was made of."""

    x: Rows
    labels: np.ndarray
    classes: Classes
    columns: Columns | None
    layout: Layout
    pieces: Sequence[Piece]


def gather_files(
    path: str | os.PathLike[str], options: ReadOptions, unlabeled: str | os.PathLike[str] | None
) -> Gathered:
    """Read the training part of a file, and of a second file whose rows get no labels."""
    finder = ClassFinder(from_file=True)
    pieces = _collect(read_pieces(Path(path), Order(options)), finder)
    classes = finder.classes()
    if unlabeled is not None:
        first = pieces[0]
        order = Order(
            replace(options, sheet=options.sheet if Path(unlabeled) == Path(path) else None),
            labels=False,
            columns=first.names or tuple(first.columns or ()) or None,
            shape=find_layout(first, options.input_shape).shape,
        )
        more = _collect(read_pieces(Path(unlabeled), order), None)
        if any(p.labels is not None and (classes.numbers(p, _Silent()) >= 0).any() for p in more):
            logger.warning("%s is the --unlabeled-data, so its labels are not used.", unlabeled)
        names = first.names
        pieces += [replace(p, labels=None, names=p.names and (names or p.names)) for p in more]
    return gather(pieces, classes, options.input_shape)


def gather(pieces: Sequence[Piece], classes: Classes, shape: tuple[int, ...] | None) -> Gathered:
    once = Once()
    numbers = [classes.numbers(piece, once) for piece in pieces]
    labels = np.concatenate(numbers)
    report_counts(classes, labels)
    columns = pieces[0].columns
    if pieces[0].names is not None:
        tables = [place for place, piece in enumerate(pieces) if piece.names is not None]
        labeled = np.concatenate([numbers[place] for place in tables]) >= 0
        columns = find_columns([pieces[place] for place in tables], labeled)
        for place, name in enumerate(pieces[0].names if shape and len(shape) > 1 else ()):
            for piece in pieces if columns.get(name) else ():
                require_numbers(piece, place, name)  # Signals and images have no categories.
    if columns is not None:
        pieces = [coded(piece, columns, (), once) for piece in pieces]
    layout = find_layout(pieces[0], shape)
    if pieces[0].open_ended and shape is None:
        layout = Layout((max(piece.x.shape[1] for piece in pieces),))
    if shape is None and len(layout.shape) == 2 and layout.shape[0] == layout.shape[1] >= 8:
        logger.warning(
            "These examples are square, and are read as signals. If they are images, give "
            "--input-shape 1,%d,%d.",
            *layout.shape,
        )
    x = join([arranged(piece, layout, once) for piece in pieces])
    return Gathered(x, labels, classes, columns, layout, pieces)


def join(parts: Sequence[Rows]) -> Rows:
    """The parts end to end: sparse if all of them are, and otherwise a view."""
    if len(parts) > 1 and all(hasattr(part, "indptr") for part in parts):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")
    return stacked(parts)


def _collect(pieces: Iterable[Piece], finder: ClassFinder | None) -> list[Piece]:
    collected, cells = [], 0
    for piece in pieces:
        if finder:
            finder.add(piece)
        cells += len(piece) * len(piece.names or ())
        if cells > MAX_TABLE_CELLS:
            raise BadInput(
                f"{piece.origin} has more than {MAX_TABLE_CELLS:,} cells, the most that training "
                "reads from a table. Write it with ladder.data.write_hdf5, to be read from disk."
            )
        collected.append(piece)
    return collected


class _Silent(Once):
    def is_new(self, kind: str, subject: str = "") -> bool:
        return False
