"""Keeping new images on the scale that a model was trained on: 0-255 is easily taken for 0-1."""

import numpy as np

from ladder.base import BadInput, logger
from ladder.io import Notices, RawChunk

_LEEWAY = 12  # Less than 16, the smallest ratio between scales in common use.


class PixelRange:
    """Settles what white is in one file, from its first block that is not all black.

    Args:
        divisor: What training divided its pixels by.
        built_in: A built-in set is met both as published and in 0-1, so either is accepted.
            Other models get their own scale, or a refusal.
    """

    def __init__(self, divisor: float, *, built_in: bool) -> None:
        self._trained = divisor
        self._built_in = built_in
        self._settled: float | None = None
        self._notices = Notices()

    def divisor(self, block: np.ndarray, chunk: RawChunk) -> float:
        lowest, highest = float(block.min(initial=0)), float(block.max(initial=0))
        peak = max(-lowest, highest)
        if not peak:
            return self._trained
        found = f"The pixels of {chunk.origin} span {lowest:g} to {highest:g}"
        if self._settled is None:
            self._settled = self._settle(block, peak, chunk, found)
            if self._built_in or self._settled != self._trained:
                logger.info("%s, and are divided by %g.", found, self._settled)
        too_bright = peak > self._settled * (1.001 if self._built_in else _LEEWAY)
        if too_bright or (self._built_in and lowest < 0):
            raise BadInput(
                f"{found}, but the model expects up to {self._settled:g}, from 0. "
                "Put every image on that scale."
            )
        if peak > 2 * self._settled:
            self._notices.warn("bright", "", f"{found}, far above those in training.")
        return self._settled

    def _settle(self, block: np.ndarray, peak: float, chunk: RawChunk, found: str) -> float:
        if chunk.full_scale and (self._built_in or self._trained == 1):
            return chunk.full_scale
        if self._built_in:
            return 1 if peak <= 1.001 else self._trained
        if peak * _LEEWAY < self._trained:
            doubt = f"{found}, but those in training reached about {self._trained:g}."
            if peak <= 1 and (block != block.astype(np.int64)).any():
                raise BadInput(f"{doubt} Multiply them by {self._trained:g}.")
            logger.warning("%s They are taken to be nearly black.", doubt)
        return self._trained
