"""The forward passes of one training step, from which every cost is computed."""

from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import Literal, cast, get_args

import jax
import numpy as np

from ladder.base import BadInput, BatchTree, ModelState, UserRows
from ladder.model._architecture import Architecture
from ladder.model._decoder import decode, has_decoder
from ladder.model._encoder import Noise, Pass, answers_from, encode
from ladder.model._noise import normal
from ladder.model._parameters import Parameters

PassName = Literal["corrupted_labeled", "corrupted_unlabeled", "clean_unlabeled", "clean_labeled"]
PASS_NAMES: tuple[PassName, ...] = get_args(PassName)


def noise_from(key: jax.Array) -> tuple[Noise, Noise]:
    """Independent noise for the labelled and the unlabelled rows."""

    def draw(half: int, level: int, shape: tuple[int, ...]) -> jax.Array:
        return normal(key, 2 * level + half, shape)

    return partial(draw, 0), partial(draw, 1)


class ForwardPasses:
    """What a `CostTerm` is given. Each pass is computed once, and only if a term asks for it.

    Attributes:
        batch: The batch as the stream gave it, before any augmentation.
        params: The parameters.
        state: The model's state as the step began, with every term's own entries.
        step: How many steps came before this one.
        key: A random key for this term and this step alone.
    """

    key: jax.Array

    def __init__(
        self,
        network: Architecture,
        params: Parameters,
        state: ModelState,
        batch: BatchTree,
        noise: tuple[Noise, Noise],
        *,
        together: Collection[PassName] = (),
        augmented: Mapping[str, jax.Array] | None = None,
    ) -> None:
        self.batch, self.params, self.state, self.step = batch, params, state, state.get("step", 0)
        self._network = network
        self._noise = dict(zip(PASS_NAMES, noise, strict=False))
        self._augmented = augmented or {}
        self._estimates: dict[int, jax.Array] = {}
        names = [name for name in PASS_NAMES if name in together]
        passes = encode(network, params, list(map(self._group, names))) if names else []
        self._passes = dict(zip(names, passes, strict=True))

    @property
    def corrupted_labeled(self) -> Pass:
        """The labelled rows, with noise on every level."""
        return self._pass("corrupted_labeled")

    @property
    def corrupted_unlabeled(self) -> Pass:
        """The unlabelled rows, with noise on every level. The decoder starts from these."""
        return self._pass("corrupted_unlabeled")

    @property
    def clean_unlabeled(self) -> Pass:
        """The unlabelled rows without noise. They are the decoder's targets."""
        return self._pass("clean_unlabeled")

    @property
    def clean_labeled(self) -> Pass:
        """The labelled rows without noise."""
        return self._pass("clean_labeled")

    @cached_property
    def answers(self) -> jax.Array:
        """The model's answers for the unlabelled rows, free of noise, augmentation and gradient."""
        clean = None if self._augmented else self._passes.get("clean_unlabeled")
        if clean is None:
            frozen = jax.lax.stop_gradient(self.params)
            (clean,) = encode(self._network, frozen, [(self._rows("x_unlabeled"), None)])
        return jax.lax.stop_gradient(answers_from(clean.logits))

    def encode(self, x: jax.Array, key: jax.Array | None = None) -> Pass:
        """A pass of any other rows, channels first: clean, or with the noise that `key` gives."""
        noise = None if key is None else noise_from(key)[0]
        return encode(self._network, self.params, [(x, noise)])[0]

    def denoised(self, level: int) -> jax.Array:
        """The decoder's own output at a level, before the clean statistics normalise it.

        Raises:
            BadInput: If no denoising cost reaches that level, so that it has no decoder.
        """
        network = self._network
        if level not in self._estimates:
            if not has_decoder(network, self.params, level):
                raise BadInput(
                    f"Level {level} has no decoder. Give it a cost in `denoising_costs`."
                )
            wanted = (*network.costed, level)
            self._estimates |= decode(network, self.params, self.corrupted_unlabeled, wanted)
        return self._estimates[level]

    def denoising_error(self, level: int) -> jax.Array:
        """The decoder's reconstruction of a level's `z`, less the clean one.

        Raises:
            BadInput: If the level has no decoder.
        """
        estimate = self.denoised(level)
        if level == 0:
            return estimate - self.corrupted_unlabeled.pre[0]
        clean = self.clean_unlabeled
        if not self._network.normalize_estimates:
            return estimate - clean.z[level]
        # Estimate and target are normalised by the same statistics, so the mean cancels.
        return (estimate - clean.pre[level]) * cast(jax.Array, clean.scale[level])

    def _pass(self, name: PassName) -> Pass:
        if name not in self._passes:
            (self._passes[name],) = encode(self._network, self.params, [self._group(name)])
        return self._passes[name]

    def _group(self, name: PassName) -> tuple[jax.Array, Noise | None]:
        source = f"x_{name.partition('_')[2]}"
        rows = self._augmented[source] if source in self._augmented else self._rows(source)
        return rows, self._noise.get(name)

    def _rows(self, source: str) -> jax.Array:
        return checked_rows(self._network, source_of(self.batch, source), source)


def source_of(batch: BatchTree, name: str) -> jax.Array:
    if name not in batch:
        raise BadInput(
            f"The ladder needs the source {name!r}, but the batch has {', '.join(batch)}. "
            "Feed it from a SemiSupervisedStream, or Rename the sources."
        )
    return batch[name]


def checked_rows(network: Architecture, x: UserRows, name: str) -> jax.Array:
    """`x` as float32, if its examples have the network's input shape."""
    if not isinstance(x, jax.Array):
        x = x.toarray() if hasattr(x, "toarray") else np.asarray(x)
    if x.shape[1:] != (shape := network.levels[0].shape):
        raise BadInput(
            f"{name} has shape {x.shape}, but `input_shape` asks for rows of shape {shape}, "
            "channels first. Reshape it, or change that."
        )
    return x.astype(np.float32)
