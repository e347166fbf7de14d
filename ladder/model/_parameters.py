"""The parameters: a flat dict under the original's names.

`f_<l>_W`, `f_<l>_b` and `f_<l>_c` belong to the encoder and `g_<l>_W` to the decoder. The vectors
of a level's combinator are the rows of one matrix, `g_<l>_combinator`, in the order of its
`initial`: a few large arrays update much faster than many small ones.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import jax
import numpy as np

from ladder.model._architecture import Architecture
from ladder.model._convolution import Convolution
from ladder.model._layers import Dense, Weights

Parameters = Mapping[str, Weights]


def initial_parameters(network: Architecture, seed: int | Sequence[int]) -> dict[str, Weights]:
    """Starting values for every parameter that the total cost depends on."""
    rng = np.random.RandomState(seed)
    values: dict[str, Weights] = {}
    for index, level in enumerate(network.levels[1:], 1):
        below = network.levels[index - 1].shape
        values[f"f_{index}_W"] = network.layer(index).encoder_weights(below, rng)
        values[f"f_{index}_b"] = np.zeros(level.shape[0]) if level.biased else None
        values[f"f_{index}_c"] = np.ones(level.shape[0]) if level.scaled else None
    for index in network.decoded(network.costed):
        level = network.levels[index]
        assert level.combinator is not None
        if level.combinator.vertical and index < network.top:
            values[f"g_{index}_W"] = network.layer(index + 1).decoder_weights(level.shape, rng)
        if starts := list(level.combinator.initial.values()):
            width = math.prod(level.shape) if network.per_unit(index) else level.shape[0]
            values[f"g_{index}_combinator"] = np.outer(starts, np.ones(width))
    present = {name: value for name, value in values.items() if value is not None}
    return {
        name: jax.tree.map(partial(np.asarray, dtype=np.float32), w) for name, w in present.items()
    }


def incoming_axes(network: Architecture) -> dict[str, tuple[int, ...]]:
    """Return for each built-in layer's weights the axes that one unit sums over, from the end."""
    axes: dict[str, tuple[int, ...]] = {}
    for index, level in enumerate(network.levels):
        names = f"f_{index}_W", f"g_{index - 1}_W"
        if isinstance(level.layer, Dense):
            axes |= dict.fromkeys(names, (-2,))
        elif isinstance(level.layer, Convolution):
            axes |= dict.fromkeys(names, tuple(range(-len(level.shape), 0)))
    return axes
