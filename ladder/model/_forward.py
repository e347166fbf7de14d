"""The forward passes of one training step, from which every cost is computed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal, cast, get_args

import jax
import numpy as np

from ladder.base import BadInput, BatchTree, ModelState, Params, UserRows
from ladder.model._architecture import Architecture
from ladder.model._decoder import decode, has_decoder
from ladder.model._encoder import Noise, Pass, answers_from, encode
from ladder.model._noise import normal, subkey

PassName = Literal["corrupted_labeled", "corrupted_unlabeled", "clean_unlabeled", "clean_labeled"]
PASS_NAMES: tuple[PassName, ...] = get_args(PassName)
#: `augment(x, key)` changes a batch of rows, channels first, and keeps its shape.
Augment = Callable[[jax.Array, jax.Array], jax.Array]
#: Rows, and what corrupts them: None for nothing.
Group = tuple[jax.Array, Any]

# The layers' noise counts up from 0, and every other use of a step's key counts down.
_AUGMENTATION_KEYS = {"x_labeled": -1, "x_unlabeled": -2}
MODEL_KEY, FIRST_TERM_KEY = -3, -4


class ForwardPasses(ABC):
    """The forward passes of one training step, which a `CostTerm` is given.

    Each pass is computed once, and only if a term asks for it.

    Attributes:
        batch: The batch as the stream gave it, before any augmentation.
        params: The parameters.
        state: The model's state as the step began, with every term's own entries.
        step: How many steps came before this one.
        key: A random key for this term and this step alone.
        own_params: The part of `params` that this term's `initial_parameters` made.
    """

    own_params: Params = None

    def __init__(
        self,
        params: Params,
        state: ModelState,
        batch: BatchTree,
        key: jax.Array,
        augment: Augment | None = None,
        together: Collection[PassName] = (),
    ) -> None:
        self.batch, self.params, self.state, self.step = batch, params, state, state.get("step", 0)
        self.key, self._augment = key, augment
        self._noise = dict(zip(PASS_NAMES, self._noise_from(key), strict=False))
        self._views: Mapping[str, jax.Array] = {
            source: changed_by(augment, self._rows(source), subkey(key, number))
            for source, number in _AUGMENTATION_KEYS.items()
            if augment and source in batch
        }
        names = [name for name in PASS_NAMES if name in together]
        passes = self._encode(params, list(map(self._group, names))) if names else []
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
        clean = None if self._views else self._passes.get("clean_unlabeled")
        if clean is None:
            frozen = jax.lax.stop_gradient(self.params)
            clean = self.encode(self._rows("x_unlabeled"), params=frozen)
        return jax.lax.stop_gradient(answers_from(clean.logits))

    @property
    def weak_answers(self) -> jax.Array:
        """The answers for the weakly augmented unlabelled rows, without noise or gradient."""
        return answers_from(jax.lax.stop_gradient(self.clean_unlabeled.logits))

    @property
    def row_numbers(self) -> jax.Array:
        """Each unlabelled row's place in the data, to index a state that has an entry for each.

        Raises:
            BadInput: If the stream does not give the source `row_unlabeled`.
        """
        if "row_unlabeled" not in self.batch:
            raise BadInput(
                "A cost term needs the rows' numbers. Give SemiSupervisedStream "
                'sources=("x_unlabeled", "row_unlabeled").'
            )
        return self.batch["row_unlabeled"]

    def view(self, key: jax.Array) -> jax.Array:
        """The unlabelled rows under a draw of the model's `augment` that `key` decides."""
        rows = self._rows("x_unlabeled")
        return changed_by(self._augment, rows, key) if self._augment else rows

    def encode(
        self, x: jax.Array, key: jax.Array | None = None, *, params: Params | None = None
    ) -> Pass:
        """A pass of any other rows, channels first: clean, or with the noise that `key` gives.

        `params`, such as a teacher's, take the place of the model's own.
        """
        noise = None if key is None else self._noise_from(key)[0]
        return self._encode(self.params if params is None else params, [(x, noise)])[0]

    def denoised(self, level: int) -> jax.Array:
        """The decoder's own output at a level, before the clean statistics normalise it.

        Raises:
            BadInput: If no denoising cost reaches that level, so that it has no decoder.
        """
        raise BadInput("Only a Ladder has a decoder. Make the network a Block of one.")

    def denoising_error(self, level: int) -> jax.Array:
        """The decoder's reconstruction of a level's `z`, less the clean one.

        Raises:
            BadInput: If the level has no decoder.
        """
        return self.denoised(level) - self.clean_unlabeled.z[level]

    @abstractmethod
    def _encode(self, params: Params, groups: Sequence[Group]) -> list[Pass]: ...

    @abstractmethod
    def _noise_from(self, key: jax.Array) -> Sequence[Any]:
        """What corrupts the labelled rows, and the unlabelled ones."""

    def _rows(self, source: str) -> jax.Array:
        return source_of(self.batch, source)

    def _pass(self, name: PassName) -> Pass:
        if name not in self._passes:
            (self._passes[name],) = self._encode(self.params, [self._group(name)])
        return self._passes[name]

    def _group(self, name: PassName) -> Group:
        source = f"x_{name.partition('_')[2]}"
        rows = self._views[source] if source in self._views else self._rows(source)
        return rows, self._noise.get(name)


class LadderPasses(ForwardPasses):
    def __init__(self, network: Architecture, *step: Any) -> None:
        self._network = network
        self._estimates: dict[int, jax.Array] = {}
        super().__init__(*step)

    def denoised(self, level: int) -> jax.Array:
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
        if level == 0:
            return self.denoised(0) - self.corrupted_unlabeled.pre[0]
        if not self._network.normalize_estimates:
            return super().denoising_error(level)
        estimate, clean = self.denoised(level), self.clean_unlabeled
        # Estimate and target are normalised by the same statistics, so the mean cancels.
        return (estimate - clean.pre[level]) * cast(jax.Array, clean.scale[level])

    def _encode(self, params: Params, groups: Sequence[Group]) -> list[Pass]:
        return encode(self._network, params, groups)

    def _noise_from(self, key: jax.Array) -> Sequence[Noise]:
        return noise_from(key)

    def _rows(self, source: str) -> jax.Array:
        return checked_rows(self._network, source_of(self.batch, source), source)


def noise_from(key: jax.Array) -> tuple[Noise, Noise]:
    """Independent noise for the labelled and the unlabelled rows."""

    def draw(half: int, level: int, shape: tuple[int, ...]) -> jax.Array:
        return normal(key, 2 * level + half, shape)

    return partial(draw, 0), partial(draw, 1)


def changed_by(augment: Augment, x: jax.Array, key: jax.Array) -> jax.Array:
    """Return `augment(x, key)`, or raise `BadInput` if that has another shape than `x`."""
    if (shape := getattr(changed := augment(x, key), "shape", None)) != x.shape:
        raise BadInput(f"An augmentation must return an array of shape {x.shape}, not {shape}.")
    return changed


def source_of(batch: BatchTree, name: str) -> jax.Array:
    if name not in batch:
        raise BadInput(
            f"The model needs the source {name!r}, but the batch has {', '.join(batch)}. "
            "Feed it from a SemiSupervisedStream, or Rename the sources."
        )
    return batch[name]


def checked_rows(network: Architecture, x: UserRows, name: str) -> jax.Array:
    """Return `x` as float32. Raise `BadInput` if its examples lack the network's input shape."""
    if not isinstance(x, jax.Array):
        x = x.toarray() if hasattr(x, "toarray") else np.asarray(x)
    if x.shape[1:] != (shape := network.levels[0].shape):
        raise BadInput(
            f"{name} has shape {x.shape}, but `input_shape` asks for rows of shape {shape}, "
            "channels first. Reshape it, or change that."
        )
    return x.astype(np.float32)
