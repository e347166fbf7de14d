"""The update step: a pure function from one training state to the next, guard included."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BadInput, BatchTree, Leaf, ModelState, OptimizerState, Params, PyTree
from ladder.devices import Placement, cast_floats
from ladder.training._indices import has_bad_index
from ladder.training._optimizer import Optimizer
from ladder.training._pytrees import named_leaves
from ladder.training._staging import Selection

Loss = Callable[[Params, ModelState, BatchTree, jax.Array], tuple[Leaf, tuple[ModelState, PyTree]]]

_INITIAL_LOSS_SCALE = 2.0**15
_STEPS_BETWEEN_DOUBLINGS = 1000


class Status(IntEnum):
    UPDATED = 0
    #: float16 overflowed; the loss scale was halved and no update made.
    RESCALED = 1
    SKIPPED = 2
    #: This status and the next latch: every later step leaves the state as it is.
    DIVERGED = 3
    BAD_INDEX = 4


def initial_loss_scale(precision: str) -> np.float32:
    return np.float32(_INITIAL_LOSS_SCALE if precision == "float16" else 1)


class Control(NamedTuple):
    """The counters of a run. Seed and limit are data, so that changing them compiles nothing."""

    step: Leaf
    seed: Leaf
    skipped: Leaf
    max_skipped: Leaf
    halted: Leaf
    loss_scale: Leaf

    @classmethod
    def start(cls, seed: int, precision: str) -> "Control":
        scale = initial_loss_scale(precision)
        words = np.array([seed >> 32, seed & 0xFFFFFFFF], np.uint32)
        return cls(np.int32(0), words, np.int32(0), np.int32(0), np.False_, scale)

    def key(self) -> jax.Array:
        """The key of the coming step."""
        return jax.random.fold_in(
            jax.random.wrap_key_data(self.seed, impl="threefry2x32"), self.step
        )


class TrainState(NamedTuple):
    params: Params
    model: ModelState
    optimizer: OptimizerState
    control: Control


@jax.tree_util.register_dataclass
@dataclass
class Outcome:
    """A line for each step, with its status and then its metrics. Reading all is one transfer."""

    values: Leaf
    names: tuple[str, ...] = field(metadata={"static": True})
    #: Whether the step takes a `Selection` of more than one batch.
    takes_blocks: bool = field(default=False, metadata={"static": True})


def checked_loss(loss: Loss, precision: str) -> Loss:
    """Wrap a user's loss: cast its operands, and refuse a result of the wrong form."""

    def wrapped(params: Params, state: ModelState, batch: BatchTree, key: jax.Array) -> PyTree:
        if precision != "float32":
            params, batch = cast_floats((params, batch), precision)
        match loss(params, state, batch, key):
            case (cost, (new_state, metrics)):
                cost = _scalar("The loss", cost)
            case _:
                raise BadInput(
                    "The loss must return `cost, (state, metrics)`. With no state or metrics of "
                    "your own, end it with `return cost, (state, {})`."
                )
        scalars = {k: _scalar(f"The metric {k!r}", v) for k, v in named_leaves(metrics).items()}
        return cost, (_like(state, new_state), scalars)

    return wrapped


def build_step(
    loss: Loss,
    optimizer: Optimizer,
    placement: Placement,
    *,
    scale_loss: bool,
    check_indices: bool,
) -> Callable[[TrainState, BatchTree], tuple[TrainState, Outcome]]:
    """Return the function that takes a step on a batch, or one on each batch of a `Selection`."""
    takes_blocks: bool | None = None
    if check_indices:  # The gradient and the check then share one trace. It costs a pass over that.
        loss = jax.jit(loss, inline=True)

    def step(state: TrainState, inputs: BatchTree | Selection) -> tuple[TrainState, Outcome]:
        nonlocal takes_blocks
        if not isinstance(inputs, Selection):
            state, outcome = one_step(state, inputs)
            return state, replace(outcome, values=outcome.values[None])
        first, stop = inputs.bounds
        on_line = jax.jit(lambda state, line: one_step(state, inputs.batch(line)))
        traced = on_line.trace(state, first)
        if takes_blocks is None:
            # Within a loop, XLA leaves a CPU's convolutions out of their fast layout.
            takes_blocks = placement.local.platform != "cpu" or not _convolves(traced.jaxpr)
        _, shape = traced.out_info

        def body(line: jax.Array, carried: tuple[TrainState, jax.Array]) -> PyTree:
            state, outcome = on_line(carried[0], line)
            return state, jax.lax.dynamic_update_index_in_dim(carried[1], outcome.values, line, 0)

        table = jnp.zeros((len(inputs.rows), *shape.values.shape), jnp.float32)
        if takes_blocks:
            state, table = jax.lax.fori_loop(first, stop, body, (state, table))
        else:
            state, table = body(first, (state, table))
        return state, Outcome(table, shape.names, takes_blocks)

    def one_step(state: TrainState, batch: BatchTree) -> tuple[TrainState, Outcome]:
        control = state.control
        operands = (state.model, placement.split_rows(batch), control.key())
        scale = control.loss_scale if scale_loss else None
        cost, model, metrics, gradient = cost_and_gradient(loss, state.params, operands, scale)
        norm = jnp.sqrt(sum(jnp.vdot(g, g).real for g in jax.tree.leaves(gradient)))

        forward_ok = jnp.isfinite(cost) & ~any_of(became_non_finite(state.model, model))
        may_skip = control.skipped < control.max_skipped
        status = jnp.select(
            [
                control.halted,
                check_indices and has_bad_index(loss, state.params, *operands),
                forward_ok & jnp.isfinite(norm),
                scale_loss and forward_ok & (control.loss_scale > 1),
                may_skip,
            ],
            [Status.DIVERGED, Status.BAD_INDEX, Status.UPDATED, Status.RESCALED, Status.SKIPPED],
            Status.DIVERGED,
        )

        def update() -> tuple[Params, ModelState, OptimizerState]:
            with jax.named_scope("optimizer"):
                params, moments = optimizer.step(
                    state.params, state.optimizer, gradient, cost, lambda p: loss(p, *operands)[0]
                )
                return params, model, moments

        updating, before = status == Status.UPDATED, state[:3]
        if placement.branches_freely:
            params, model, moments = jax.lax.cond(updating, update, lambda: before)
        else:
            params, model, moments = jax.tree.map(
                partial(jax.lax.select, updating), update(), before
            )
        metrics = {"cost": cost, "gradient_norm": norm} | metrics
        values = jnp.stack([jnp.asarray(v, jnp.float32) for v in (status, *metrics.values())])
        following = TrainState(params, model, moments, _advance(control, status, scale_loss))
        return following, Outcome(values, tuple(metrics))

    return step


def cost_and_gradient(
    loss: Loss,
    params: Params,
    operands: tuple[ModelState, BatchTree, jax.Array],
    scale: jax.Array | None = None,
) -> tuple[jax.Array, ModelState, dict[str, jax.Array], Params]:
    """The cost, new model state, metrics and gradient, back-propagated at `scale` if given."""
    cost, pull_back, (model, metrics) = jax.vjp(lambda p: loss(p, *operands), params, has_aux=True)
    if scale is None:
        return cost, model, metrics, pull_back(jnp.ones_like(cost))[0]
    (gradient,) = pull_back(scale.astype(cost.dtype))
    return cost, model, metrics, jax.tree.map(lambda g: g / scale, gradient)


def became_non_finite(before: PyTree, after: PyTree) -> dict[str, jax.Array]:
    """Return for each float array whether a finite entry has become non-finite.

    An entry that was infinite already, perhaps on purpose, does not count.
    """
    return {
        name: _has_new_non_finite(old, new)
        for (name, old), new in zip(
            named_leaves(before).items(), jax.tree.leaves(after), strict=True
        )
        if jnp.issubdtype(old.dtype, jnp.inexact)
    }


@jax.jit  # Arrays of one shape are then traced once.
def _has_new_non_finite(old: jax.Array, new: jax.Array) -> jax.Array:
    return (jnp.isfinite(old) & ~jnp.isfinite(new)).any()


def any_of(flags: dict[str, jax.Array]) -> jax.Array:
    return jnp.stack([jnp.array(False), *flags.values()]).any()


def _convolves(jaxpr: Any) -> bool:
    return any(
        operation.primitive is jax.lax.conv_general_dilated_p
        or any(_convolves(p) for p in jax.tree.leaves(operation.params) if hasattr(p, "eqns"))
        for operation in jaxpr.eqns
    )


def _advance(control: Control, status: jax.Array, scale_loss: bool) -> Control:
    halted, scale = status >= Status.DIVERGED, control.loss_scale
    if scale_loss:
        grow = (status == Status.UPDATED) & ((control.step + 1) % _STEPS_BETWEEN_DOUBLINGS == 0)
        scale = jnp.where(grow, jnp.minimum(2 * scale, 2.0**24), scale)
        scale = jnp.where(status == Status.RESCALED, scale / 2, scale)
    return control._replace(
        step=control.step + (~halted).astype(jnp.int32),
        skipped=control.skipped + (status == Status.SKIPPED).astype(jnp.int32),
        halted=jax.lax.convert_element_type(halted, bool),  # A weak type would compile again.
        loss_scale=scale,
    )


def _scalar(what: str, value: Leaf) -> jax.Array:
    if jnp.size(value) != 1:
        raise BadInput(f"{what} has shape {jnp.shape(value)} but must be a number; take its mean.")
    array = jnp.asarray(value).reshape(())
    return array if array.dtype == jnp.float64 else array.astype(jnp.float32)


def _like(old: ModelState, new: ModelState) -> ModelState:
    """Cast `new` to the types of `old`.

    A state that changed form could not be guarded or resumed.
    """
    form: Any = jax.tree.structure(old)
    if form != jax.tree.structure(new):
        raise BadInput(
            f"The loss was given the state {form} but returned "
            f"{jax.tree.structure(new)}. Pass GradientDescent a `state` of the same form."
        )
    leaves = []
    for (name, was), leaf in zip(named_leaves(old).items(), jax.tree.leaves(new), strict=True):
        now = jnp.asarray(leaf)
        truncated = jnp.issubdtype(now.dtype, jnp.inexact) > jnp.issubdtype(was.dtype, jnp.inexact)
        if now.shape != was.shape or truncated:
            raise BadInput(
                f"The state {name!r} starts as {was.dtype}{list(was.shape)} but the loss returns "
                f"{now.dtype}{list(now.shape)}. Start it with that shape and type."
            )
        leaves.append(now if now.dtype == was.dtype else now.astype(was.dtype))
    return jax.tree.unflatten(form, leaves)
