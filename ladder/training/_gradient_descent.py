"""Gradient descent on any loss, pytree of parameters and optax optimiser."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder._errors import BadInput, whole_number
from ladder.devices._choice import DeviceChoice
from ladder.devices._placement import Placement, local_copy, where_is
from ladder.devices._precision import check_precision
from ladder.devices._startup import use_compilation_cache
from ladder.training._algorithm import StepReport, TrainingAlgorithm
from ladder.training._boundary import Boundary, device_dtype, is_key, named_leaves, path_name
from ladder.training._diagnosis import first_non_finite, step_context
from ladder.training._feed import Fed, transfer
from ladder.training._indices import explain_bad_index
from ladder.training._named_state import optimizer_leaves, restored, to_host
from ladder.training._outcomes import Diverged
from ladder.training._pipeline import Failed, Pipeline
from ladder.training._step import Control, Loss, Status, TrainState, build_step, checked_loss


class GradientDescent(TrainingAlgorithm):
    """A jitted update step that no non-finite cost or gradient gets past.

    Args:
        loss: `loss(params, state, batch, key)` returns `cost, (state, metrics)`, where `metrics`
            is a dict of numbers. The key is a function of the seed and the iteration.
        params: A pytree of floating-point arrays.
        optimizer: An optax optimiser.
        state: A pytree that the loss updates itself, such as running statistics.
        seed: Seeds the keys.
        device: `auto`, `cpu`, `gpu`, `gpu:N`, `all`, or JAX devices. None reads `$DEVICE`.
        precision: `float32`, `bfloat16` or `float16`. In half precision the loss gets half copies
            of the parameters and the batch; the originals, the state and the optimiser stay
            float32. `float16` also scales the loss.
        autocast: False hands the loss float32 in every precision, for models that cast the
            operands of their own products.
        check_indices: Whether an id that indexes out of range is an error.
    """

    def __init__(
        self,
        loss: Loss,
        params: Any,
        optimizer: optax.GradientTransformation,
        state: Any = None,
        seed: int = 0,
        *,
        device: DeviceChoice = None,
        precision: str = "float32",
        autocast: bool = True,
        check_indices: bool = True,
    ) -> None:
        if not hasattr(optimizer, "update"):
            raise BadInput("The optimizer must be an optax optimiser, such as optax.adam(1e-3).")
        self._placement = placement = Placement(device)
        use_compilation_cache()
        check_precision(precision, placement.local)
        self._loss = checked_loss(loss, precision if autocast else "float32")
        self._boundary = Boundary()
        self._reports_due: list[StepReport] = []
        self._failure: Exception | None = None
        self._steps_done = 0

        params = placement.put(_as_arrays("parameter", params))
        moments = jax.jit(lambda p: jax.tree.map(_strongly_typed, optimizer.init(p)))(params)
        control = Control.start(whole_number("seed", seed, 0), precision)
        step = build_step(
            self._loss,
            optimizer,
            placement,
            scale_loss=precision == "float16",
            check_indices=check_indices,
        )
        start = TrainState(params, _as_arrays("state", state), moments, control)
        self._pipeline = Pipeline(step, start, placement)

    @property
    def params(self) -> Any:
        """The parameters after the latest step. They may be kept, and may be assigned to."""
        return local_copy(self._pipeline.current("params"))

    @params.setter
    def params(self, params: Any) -> None:
        self._assign("params", "parameter", to_host(named_leaves(_as_arrays("parameter", params))))

    @property
    def state(self) -> Any:
        """The model's own state after the latest step."""
        return local_copy(self._pipeline.current("model"))

    @state.setter
    def state(self, state: Any) -> None:
        self._assign("model", "state", to_host(named_leaves(_as_arrays("state", state))))

    @property
    def device(self) -> str:
        """Where the parameters are, as read from their arrays."""
        return where_is(self._pipeline.checked.params)

    def process_batch(self, batch: Any) -> Mapping[str, float]:
        """Take one step outside a main loop, and wait for it."""
        self._submit(transfer(batch, self._boundary, self._placement), self._steps_done + 1)
        reports, failure = self._collect()
        if failure:
            raise failure
        return reports[-1].metrics

    def state_dict(self) -> dict[str, Any]:
        self._settle()
        params, model, optimizer, control = local_copy(self._pipeline.checked)
        return {
            "params": to_host(named_leaves(params)),
            "state": to_host(named_leaves(model)),
            "optimizer": to_host(optimizer_leaves(optimizer, params)),
            "counters": to_host({name: getattr(control, name) for name in _STORED_COUNTERS}),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._settle()
        params, model, optimizer, control = self._pipeline.checked
        moments = optimizer_leaves(optimizer, params)
        counters = {name: state["counters"][name] for name in _STORED_COUNTERS}
        loaded = TrainState(
            restored("parameter", params, named_leaves(params), state["params"]),
            restored("state", model, named_leaves(model), state["state"]),
            restored("optimiser state", optimizer, moments, state["optimizer"]),
            control._replace(**counters),
        )
        if not np.array_equal(counters["seed"], jax.device_get(control.seed)):
            high, low = map(int, counters["seed"])
            raise BadInput(f"The saved run has seed {high << 32 | low}. Use that, or a new folder.")
        self._pipeline.reset(loaded)
        self._steps_done = int(counters["step"])

    def _assign(self, part: str, what: str, stored: Mapping[str, np.ndarray]) -> None:
        """Replace the parameters or the model's state by arrays of the same names and shapes."""
        self._settle()
        old = getattr(self._pipeline.checked, part)
        new = restored(what, old, named_leaves(old), stored)
        self._pipeline.reset(self._pipeline.checked._replace(**{part: new}))

    def _allow_skips(self, limit: int) -> None:
        self._settle()
        state = self._pipeline.checked
        control = state.control._replace(max_skipped=np.int32(limit))
        self._pipeline.reset(state._replace(control=control))

    def _submit(self, fed: Fed, iteration: int) -> bool:
        return self._failure is not None or self._pipeline.submit(fed)

    def _collect(self) -> tuple[list[StepReport], Exception | None]:
        self._settle()
        result = self._reports_due, self._failure
        self._reports_due, self._failure = [], None
        return result

    def _settle(self) -> None:
        """Wait for the pending steps, and keep their outcome for `_collect`."""
        completed, failed = self._pipeline.check()
        for step in completed:
            self._steps_done += 1
            metrics = step.metrics if step.status == Status.UPDATED else {}
            skipped = step.before and self._diverged(self._steps_done, step.before, step.fed)
            self._reports_due.append(StepReport(self._steps_done, metrics, skipped or None))
        if failed:
            self._failure = self._explain(self._steps_done + 1, failed)

    def _explain(self, iteration: int, failed: Failed) -> Exception:
        fed, reason = failed
        if reason is Status.DIVERGED:
            return self._diverged(iteration, self._pipeline.checked, fed)
        if isinstance(reason, str):
            return Diverged(iteration, f"the optimiser made {reason!r} non-finite", fed.host())
        if not isinstance(reason, Exception):
            reason = explain_bad_index(self._loss, *self._operands(self._pipeline.checked, fed))
        reason.add_note(step_context(iteration, fed.spec(), self.device, reason))
        return reason

    def _diverged(self, iteration: int, before: TrainState, fed: Fed) -> Diverged:
        try:
            cause = first_non_finite(self._loss, *self._operands(before, fed))
        except Exception as error:  # The search must never hide the divergence.
            cause = f"the cost or gradient is not finite (the search for why failed: {error})"
        return Diverged(iteration, cause, fed.host())

    def _operands(self, state: TrainState, fed: Fed) -> tuple[Any, Any, Any, jax.Array]:
        params, model, _, control = local_copy(state)
        return params, model, self._boundary.cast(fed.host()), control.key()


_STORED_COUNTERS = ("step", "seed", "skipped", "loss_scale")


def _as_arrays(what: str, tree: Any) -> Any:
    def convert(path: Any, leaf: Any) -> Any:
        array = leaf if is_key(leaf) else np.asarray(leaf)
        wanted = jnp.inexact if what == "parameter" else jnp.generic
        if array.dtype == object or not jnp.issubdtype(array.dtype, wanted):
            raise BadInput(
                f"The {what} {path_name(path)!r} is {leaf!r:.60}, but parameters must be "
                "floating-point arrays, and state must be arrays. Keep the rest outside the pytree "
                "(for Equinox, with eqx.partition)."
            )
        return array if is_key(leaf) else array.astype(device_dtype(array.dtype))

    if what == "parameter" and not jax.tree.leaves(tree):
        raise BadInput("There are no parameters to train.")
    return jax.tree.map_with_path(convert, tree)


def _strongly_typed(leaf: Any) -> jax.Array:
    """A weakly typed leaf would change type in the first step, and so compile a second."""
    array = jnp.asarray(leaf)
    return array if is_key(array) else jax.lax.convert_element_type(array, array.dtype)
