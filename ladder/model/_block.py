"""A layer made from any function of the user's, with a decoder that is supplied."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BadInput, KeyPath, Leaf, PyTree
from ladder.model._layers import Layer, Weights, normal_matrix
from ladder.model._layout import Shape, flatten, unflatten


class Block(Layer):
    """Puts your own computation, such as a residual or an attention block, in a ladder.

    Its output shape is found by tracing. The ladder adds normalisation, noise, a bias and the
    activation after it, and decodes it by a learnt linear map: of each position's channels if
    input and output have equally many axes (repeating positions where the block has pooled), and
    otherwise of all values.

    Args:
        init: `init(key, shape)` returns the block's weights for one example of `shape`, channels
            last. They may be any pytree, such as an Equinox module. Its floating-point arrays are
            trained; whatever else it holds must not depend on the key.
        apply: `apply(weights, h)` maps a batch, channels last, to another. By default the weights
            are themselves a function of one example, as an Equinox module is.
        activated: Whether the bias and the activation follow.

    Examples:
        >>> def init(key, shape):
        ...     return jax.random.normal(key, (shape[-1], shape[-1])) / shape[-1] ** 0.5
        >>> residual = Block(init, lambda w, h: h + jnp.tanh(h @ w))
        >>> model = Ladder((6,), [16, residual, 3], denoising_costs=(10, 1, 0.1, 0.1))
        >>> [layer["shape"] for layer in model.describe()]
        [[6], [16], [16], [3]]
    """

    def __init__(
        self,
        init: Callable[[jax.Array, Shape], PyTree],
        apply: Callable[[PyTree, jax.Array], jax.Array] | None = None,
        *,
        activated: bool = True,
    ) -> None:
        self._init = init
        self._apply = apply or _each_example
        self.activated = activated
        self._templates: dict[Shape, PyTree] = {}

    def __getstate__(self) -> dict[str, object]:
        """Leave out the cache, so that the block's code digest is the same before and after use."""
        return vars(self) | {"_templates": {}}

    def output_shape(self, below: Shape) -> Shape:
        example = _channels_last(below)
        rows = jax.ShapeDtypeStruct((2, *example), np.float32)
        try:
            output = jax.eval_shape(self.encode, _trained(self._template(example)), rows)
        except (TypeError, ValueError) as error:
            raise BadInput(f"it fails on examples of shape {example}: {error}") from error
        shape: Shape = getattr(output, "shape", ())
        if len(shape) < 2 or shape[0] != 2:
            raise BadInput(
                f"it must return one array with a row for each example, but for {rows.shape} it "
                f"returns {output}."
            )
        return (shape[-1], *shape[1:-1])

    def encode(self, weights: Weights, h: jax.Array) -> jax.Array:
        def filled(path: KeyPath, leaf: Leaf) -> Leaf:
            return weights[_name(path)] if _is_trained(leaf) else leaf

        return self._apply(jax.tree.map_with_path(filled, self._template(h.shape[1:])), h)

    def decode(self, weights: Weights, estimate: jax.Array, below: Shape) -> jax.Array:
        if estimate.ndim - 1 != len(below):
            return unflatten(flatten(estimate) @ weights, below)
        shape = (len(estimate), *_channels_last(below))
        return jax.image.resize(estimate @ weights, shape, "nearest")

    def encoder_weights(self, below: Shape, rng: np.random.RandomState) -> Weights:
        return _trained(self._init(jax.random.key(rng.randint(2**31)), _channels_last(below)))

    def decoder_weights(self, below: Shape, rng: np.random.RandomState) -> Weights:
        above = self.output_shape(below)
        if len(above) == len(below):
            return normal_matrix(above[0], below[0], rng)
        return normal_matrix(math.prod(above), math.prod(below), rng)

    def _template(self, example: Shape) -> PyTree:
        """Weights of the right form, which hold the parts that are not trained."""
        if example not in self._templates:
            with jax.ensure_compile_time_eval():
                self._templates[example] = self._init(jax.random.key(0), example)
        return self._templates[example]


def _each_example(module: Callable[[jax.Array], jax.Array], h: jax.Array) -> jax.Array:
    if not callable(module):
        raise BadInput("its weights are no function, so give Block `apply` too.")
    return jax.vmap(module)(h)


def _trained(tree: PyTree) -> dict[str, Leaf]:
    return {_name(path): x for path, x in jax.tree.leaves_with_path(tree) if _is_trained(x)}


def _is_trained(leaf: Leaf) -> bool:
    return hasattr(leaf, "dtype") and bool(jnp.issubdtype(leaf.dtype, jnp.floating))


def _name(path: KeyPath) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".") or "value"


def _channels_last(shape: Shape) -> Shape:
    return (*shape[1:], shape[0])
