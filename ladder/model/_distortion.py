"""Random shifts, flips and warps of images, which leave their class as it is."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates
from jax.scipy.special import ndtr

_FREQUENCIES = 5


@dataclass(frozen=True)
class Distortion:
    #: The most whole pixels by which an image moves along each axis.
    shift: int = 0
    #: Whether half of the images are mirrored left to right.
    flip: bool = False
    #: The root mean square, in pixels, of a smooth displacement along each axis.
    warp: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.shift or self.flip or self.warp)

    def __call__(
        self, images: jax.Array, normals: Callable[[tuple[int, ...]], jax.Array]
    ) -> jax.Array:
        """Distort each of `(rows, channels, height, width)` anew. Edge pixels fill any gap."""
        rows, _, height, width = images.shape
        waves = _waves(height, width)
        draws = normals((rows, 2, 2 + len(waves)))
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


def _waves(height: int, width: int) -> np.ndarray:
    """Cosines, weaker as they get shorter. The longest turn and stretch, and the rest bend."""
    y, x = (np.indices((height, width)) + 0.5) * np.pi / np.array([[[height]], [[width]]])
    pairs = list(np.ndindex(_FREQUENCIES, _FREQUENCIES))[1:]
    waves = np.stack([np.cos(m * y) * np.cos(n * x) / np.hypot(m, n) for m, n in pairs])
    return (waves / np.sqrt(np.square(waves).sum(axis=0).mean() + 1e-12)).astype(np.float32)
