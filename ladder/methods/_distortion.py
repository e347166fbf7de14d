"""Random shifts, flips and warps of images, which leave their class as it is."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates
from jax.scipy.special import ndtr

from ladder.base import BadInput
from ladder.model import normal

_FREQUENCIES = 5


@dataclass(frozen=True)
class Distortion:
    """An `augment` for `Ladder`, which changes each image anew. Edge pixels fill any gap.

    Attributes:
        shift: The most whole pixels by which an image moves along each axis.
        flip: Whether half of the images are mirrored left to right.
        warp: The root mean square, in pixels, of a smooth displacement along each axis.
    """

    shift: int = 0
    flip: bool = False
    warp: float = 0.0

    def __call__(self, images: jax.Array, key: jax.Array) -> jax.Array:
        """Distort `(rows, channels, height, width)`. Any other shape raises `BadInput`."""
        if images.ndim != 4:
            raise BadInput(f"A distortion needs images, not examples of shape {images.shape[1:]}.")
        rows, _, height, width = images.shape
        waves = _warp_basis(height, width)
        draws = normal(key, 0, (rows, 2, 2 + len(waves)))
        if self.flip:
            images = jnp.where(draws[:, :1, :1, None] > 0, images[..., ::-1], images)
        moves = jnp.round((ndtr(draws[..., 1:2, None]) - 0.5) * (2 * self.shift + 1))
        sources = jnp.indices((height, width), jnp.float32)[None] + moves.clip(
            -self.shift, self.shift
        )
        if self.warp:
            sources += jnp.tensordot(draws[..., 2:], self.warp * waves, 1)

        def resample(channel: jax.Array, source: jax.Array) -> jax.Array:
            return map_coordinates(channel, list(source), int(self.warp > 0), "nearest")

        return jax.vmap(jax.vmap(resample, (0, None)))(images, sources)


def _warp_basis(height: int, width: int) -> np.ndarray:
    """Return the cosine fields whose random sums warp an image. Shorter waves are weaker."""
    y, x = (np.indices((height, width)) + 0.5) * np.pi / np.array([[[height]], [[width]]])
    pairs = list(np.ndindex(_FREQUENCIES, _FREQUENCIES))[1:]
    waves = np.stack([np.cos(m * y) * np.cos(n * x) / np.hypot(m, n) for m, n in pairs])
    return (waves / np.sqrt(np.square(waves).sum(axis=0).mean() + 1e-12)).astype(np.float32)
