"""Columns of free text or of photos, whose features are vectors that follow the table's own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from ladder.base import BadInput, SavedState, StateDict
from ladder.features._coding import distinct_cells
from ladder.features._markup import plain_text
from ladder.io import RawChunk, match_names, require_columns


@dataclass(frozen=True, eq=False)
class Content(ABC):
    """Its vectors are centred, and scaled together to a mean variance of 1."""

    #: Its name in a model file.
    kind: ClassVar[str]
    column: str
    #: `text` or `image`.
    reads: str
    mean: np.ndarray = field(kw_only=True, default_factory=lambda: np.zeros(0))
    scale: float = field(kw_only=True, default=1.0)

    @abstractmethod
    def vectors(self, cells: Sequence[str]) -> np.ndarray:
        """Unscaled, and NaN for a cell that is blank or cannot be read."""

    @abstractmethod
    def key(self, cell: str) -> bytes:
        """What a vector follows from. It differs itself between devices."""

    def cleaned(self, cell: str) -> str:
        return plain_text(cell) if self.reads == "text" else cell

    def fitted(self, cells: Sequence[str]) -> tuple[Self, np.ndarray]:
        """With the mean and the scale of these cells; and their features."""
        vectors = self.vectors(cells)
        if len(known := vectors[~np.isnan(vectors[:, 0])]) < 2:
            raise BadInput(
                f"Hardly a cell of the column {self.column!r} can be read. Correct or ignore it."
            )
        spread = float(np.sqrt(known.var(axis=0).mean()))
        own = replace(self, mean=known.mean(axis=0), scale=1 / max(spread, 1e-6))
        return own, own.scaled(vectors)

    def scaled(self, vectors: np.ndarray) -> np.ndarray:
        return ((vectors - self.mean) * self.scale).astype(np.float32)

    def to_stored(self) -> StateDict:
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return own | {"kind": self.kind}

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        return cls(**{name: value for name, value in stored.items() if name != "kind"})


def cells_in(chunk: RawChunk, name: str, reads: str) -> list[str]:
    """A column's texts, or its paths from the table's folder."""
    (place,) = match_names([name], chunk.names or (), chunk.origin)
    require_columns([name] * (place is None), chunk.names or (), chunk.origin)
    values, places = distinct_cells(chunk, place or 0)
    if reads == "image":
        folder = Path(chunk.origin).parent
        values = [text and str(folder / text.replace("\\", "/")) for text in values]
    return [values[at] for at in places]
