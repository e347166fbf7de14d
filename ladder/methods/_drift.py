"""Drift: a distortion learnt from the rows, for inputs whose arrangement nobody has told us.

Each input is joined to the few that vary most closely with it. Values then flow a little way along
those links, down a random slope that is smooth over the whole graph. Only correlations are read,
so the order of the inputs plays no part.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ladder.model import normal

#: The time to learn a drift grows with the cube of the number of inputs.
MAX_DRIFTING_INPUTS = 4096
_LINKS, _SLOPES, _MOVES = 4, 8, 2
#: An input is left unchanged if its standard deviation is below this share of the largest.
_LEAST_SPREAD = 0.05


class Drift(NamedTuple):
    """A learned distortion that lets values flow between strongly correlated inputs.

    Its arrays' shapes depend only on the number of inputs, so that seeds can share a step.
    """

    #: (links, inputs): the inputs that each one draws from.
    neighbours: np.ndarray
    #: (links, inputs, slopes): how far each slope rises along each link.
    rises: np.ndarray

    @classmethod
    def still(cls, num_inputs: int) -> "Drift":
        neighbours = np.tile(np.arange(num_inputs, dtype=np.int32), (_LINKS, 1))
        return cls(neighbours, np.zeros((*neighbours.shape, _SLOPES), np.float32))

    @classmethod
    def learnt_from(cls, x: np.ndarray) -> "Drift":
        x = x.reshape(len(x), -1)
        neighbours, rises = cls.still(x.shape[1])
        spread = x.std(axis=0)
        if len(live := np.flatnonzero(spread > _LEAST_SPREAD * spread.max())) > 1:
            near = _closest(x[:, live])
            slopes = _smoothest_slopes(near)
            steps = slopes[near] - slopes[None]
            sizes = np.sqrt(np.square(steps).sum(axis=2, keepdims=True).mean(axis=0, keepdims=True))
            neighbours[: len(near), live] = live[near]
            rises[: len(near), live, : slopes.shape[1]] = steps / (sizes + 1e-12)
        return cls(neighbours, rises)

    def __call__(self, x: jax.Array, key: jax.Array) -> jax.Array:
        """Each input becomes a weighted mean of itself and its uphill neighbours, twice over."""
        weights = jnp.square(jax.nn.relu(self.rises @ normal(key, 0, (_SLOPES, len(x)))))
        values = x.reshape(len(x), -1).T  # Whole lines are then gathered, which is quick.
        for _ in range(_MOVES):
            drawn = sum(weights[link] * values[self.neighbours[link]] for link in range(_LINKS))
            values = (values + drawn) / (1 + weights.sum(axis=0))
        return values.T.reshape(x.shape)


def _closest(x: np.ndarray) -> np.ndarray:
    """Return each input's nearest others by partial correlation, of shape (links, inputs)."""
    precision = np.linalg.inv(np.corrcoef(x.T) + np.eye(x.shape[1]))
    scale = np.sqrt(precision.diagonal())
    order = np.argsort(precision / np.outer(scale, scale), axis=1)  # An input itself comes last.
    return order[:, :-1][:, :_LINKS].T


def _smoothest_slopes(near: np.ndarray) -> np.ndarray:
    """The Laplacian's lowest eigenvectors that are not flat, each scaled to the same steepness."""
    links = np.zeros((near.shape[1],) * 2)
    links[np.arange(near.shape[1]), near] = 1
    links = np.maximum(links, links.T)
    roughness, vectors = np.linalg.eigh(np.diag(links.sum(axis=1)) - links)
    chosen = np.flatnonzero(roughness > 1e-8)[:_SLOPES]
    return vectors[:, chosen] / np.sqrt(roughness[chosen])
