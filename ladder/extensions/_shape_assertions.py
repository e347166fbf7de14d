"""Holds a model's real shapes against the declared ones, before anything compiles."""

import math
from collections.abc import Callable, Iterable, Mapping

import jax

from ladder.base import BadInput, BatchTree, Leaf, ModelState, NamedArrays, Params
from ladder.training import Extension, MainLoop, named_leaves

Shape = tuple[int | None, ...]
Layers = Callable[[Params, ModelState, BatchTree], Iterable[tuple[str, Leaf]] | NamedArrays]


class ShapeMismatch(BadInput):
    """A layer or a batch does not have its declared shape."""


class ShapeAssertions(Extension):
    """Checks layers before the first step, by abstract evaluation, and then every batch.

    Shapes are per example, without the batch axis. None matches any size.

    Args:
        layers: `layers(params, state, batch)` yields `(name, output)` for each layer, or returns a
            dict. Yielding lets the first wrong layer be named before a later one fails on it.
        shapes: The declared shape of each of those names.
        rules: For any of the names, a sentence that explains its declared shape.
        batch: The declared shape of each source. By default, that of the first batch.

    Raises:
        ShapeMismatch: From `loop.run()`, naming the layer or the source.
    """

    def __init__(
        self,
        layers: Layers | None = None,
        shapes: Mapping[str, Shape] | None = None,
        *,
        rules: Mapping[str, str] | None = None,
        batch: Mapping[str, Shape] | None = None,
    ) -> None:
        if (layers is None) != (shapes is None):
            raise BadInput("ShapeAssertions needs both `layers` and their `shapes`, or neither.")
        self._layers = layers
        self._shapes = dict(shapes or {})
        self._rules = dict(rules or {})
        self._sources = None if batch is None else dict(batch)
        self._passed: list[BatchTree] = []

    def before_batch(self, loop: MainLoop) -> None:
        if (spec := loop.batch_shapes) in self._passed:
            return
        self._check_batch(named_leaves(spec), loop.iterations_done + 1)
        if self._layers is not None:
            jax.eval_shape(self._check_layers, loop.algorithm.params, loop.algorithm.state, spec)
        self._passed.append(spec)

    def batches_until_due(self, loop: MainLoop) -> float:
        return math.inf  # The batches of a block have one shape.

    def _check_batch(self, sources: NamedArrays, iteration: int) -> None:
        if self._sources is None:
            self._sources = {name: array.shape[1:] for name, array in sources.items()}
        for name, declared in self._sources.items():
            if name not in sources:
                raise ShapeMismatch(
                    f"The batch of iteration {iteration} lacks the source {name!r}."
                )
            if not _matches(real := sources[name].shape[1:], declared):
                raise ShapeMismatch(
                    f"At iteration {iteration} the source {name!r} has examples of shape {real}, "
                    f"where {tuple(declared)} is expected. If a size may vary, declare it as None "
                    "in ShapeAssertions(batch=...)."
                )

    def _check_layers(self, params: Params, state: ModelState, batch: BatchTree) -> None:
        assert self._layers is not None
        outputs, unseen = self._layers(params, state, batch), dict(self._shapes)
        for name, output in outputs.items() if isinstance(outputs, Mapping) else outputs:
            declared = unseen.pop(name, None)
            if declared is not None and not _matches(real := output.shape[1:], declared):
                raise ShapeMismatch(
                    f"The output of {name} has shape {real}, but {tuple(declared)} is declared. "
                    f"{self._rules.get(name, '')}".strip()
                )
        if unseen:
            raise ShapeMismatch(f"{next(iter(unseen))} has a declared shape but was never output.")


def _matches(real: tuple[int, ...], declared: Shape) -> bool:
    return len(real) == len(declared) and all(
        wanted in (None, size) for size, wanted in zip(real, declared, strict=True)
    )
