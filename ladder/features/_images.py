"""Features of images."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ladder.base import BadInput, logger
from ladder.data import Rows, blocks
from ladder.features._featurizer import Featurizer, Transform
from ladder.features._pixel_range import PixelRange
from ladder.io import Columns, Notices, RawChunk


@dataclass(frozen=True, eq=False)
class ImageFeaturizer(Featurizer):
    """Divides all pixels by one number."""

    kind = "image"
    built_in: ClassVar[bool] = False
    divisor: np.ndarray

    @classmethod
    def suits(cls, x: Rows, columns: Columns | None) -> bool:
        return len(x.shape) == 4

    @classmethod
    def fit(cls, x: Rows, columns: Columns | None) -> Self:
        ends = [float(np.float32(end)) for block in blocks(x) for end in (block.min(), block.max())]
        if min(ends) == max(ends):
            raise BadInput(f"Every pixel is {ends[0]:g}, so there is nothing to learn from.")
        peak = max(map(abs, ends))
        divisor = next((usual for usual in (1, 255) if usual / 2 < peak <= usual), peak)
        logger.info("Pixels span %g to %g, and are divided by %g.", min(ends), max(ends), divisor)
        return cls(np.array(divisor, np.float32))

    def apply(self, block: np.ndarray) -> np.ndarray:
        return block.astype(np.float32, order="C") / np.float32(self.divisor)

    def for_new_data(self, columns: Columns | None, notices: Notices) -> Transform:
        pixels = PixelRange(float(self.divisor), built_in=self.built_in)

        def transform(block: np.ndarray, rows: np.ndarray, chunk: RawChunk) -> np.ndarray:
            return ImageFeaturizer(np.array(pixels.divisor(block, chunk))).apply(block)

        return transform


class BuiltInImageFeaturizer(ImageFeaturizer):
    """For a built-in set, whose pixels are met both as published and in 0-1."""

    built_in = True
