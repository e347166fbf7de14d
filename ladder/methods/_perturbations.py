"""Augmentations of tables and signals. Each takes its scale from the batch."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from ladder.base import BadInput
from ladder.model import normal, uniform


@dataclass(frozen=True)
class Jitter:
    """A weak augmentation of rows of any shape: normal noise.

    Attributes:
        spread: Its standard deviation, as a share of each value's own over the batch.
    """

    spread: float = 0.1

    def __call__(self, x: jax.Array, key: jax.Array) -> jax.Array:
        """Change a batch."""
        noise = self.spread * x.std(axis=0, keepdims=True) * normal(key, 0, x.shape)
        return x + noise.astype(x.dtype)


@dataclass(frozen=True)
class SwapCells:
    """A strong augmentation of tables: some values are another row's (Yoon et al. 2020).

    Every value is thus one that its feature really takes.

    Attributes:
        share: The share of the values that are swapped.
    """

    share: float = 0.2

    def __call__(self, x: jax.Array, key: jax.Array) -> jax.Array:
        """Change a batch."""
        donors = (len(x) * uniform(key, 0, x.shape)).astype(int)
        others = jnp.take_along_axis(x, donors, 0, mode="clip")
        return jnp.where(uniform(key, 1, x.shape) < self.share, others, x)


@dataclass(frozen=True)
class MaskSteps:
    """A strong augmentation of signals: a shift in time, a gain on each channel, and a gap of 0s.

    Attributes:
        shift: The longest shift, as a share of the signal's length. The end values fill in.
        gain: The standard deviation of each channel's factor, about 1.
        gap: The longest gap, as a share of the signal's length.
    """

    shift: float = 0.1
    gain: float = 0.2
    gap: float = 0.4

    def __call__(self, x: jax.Array, key: jax.Array) -> jax.Array:
        """Change `(rows, channels, time)`. Any other shape raises `BadInput`."""
        if x.ndim != 3:
            raise BadInput(f"MaskSteps needs signals, not examples of shape {x.shape[1:]}.")
        rows, channels, length = x.shape
        move, middle, size = length * uniform(key, 0, (3, rows, 1, 1))
        steps = jnp.arange(length)[None, None]
        sources = steps + jnp.round(self.shift * (2 * move - length)).astype(int)
        moved = jnp.take_along_axis(x, sources.clip(0, length - 1), 2, mode="clip")
        moved *= (1 + self.gain * normal(key, 1, (rows, channels, 1))).astype(x.dtype)
        return jnp.where(abs(steps + 0.5 - middle) < self.gap * size / 2, 0, moved)
