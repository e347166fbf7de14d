"""Gradient descent on any loss, pytree of parameters and optax optimiser."""

from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder.base import (
    BadInput,
    BatchTree,
    KeyPath,
    Leaf,
    ModelState,
    NamedArrays,
    Params,
    PyTree,
    SavedState,
    StateDict,
    whole_number,
)
from ladder.devices import DeviceChoice, Placement, check_precision, local_copy, where_is
from ladder.training._algorithm import TrainingAlgorithm
from ladder.training._casting import BatchCaster, device_dtype
from ladder.training._diagnosis import first_non_finite, step_context
from ladder.training._indices import explain_bad_index
from ladder.training._named_state import optimizer_leaves, restored, to_host
from ladder.training._optimizer import Optimizer, evaluation_point, restarted_at
from ladder.training._outcomes import Diverged
from ladder.training._pipeline import Failed, Pipeline
from ladder.training._pytrees import is_key, named_leaves, path_name
from ladder.training._reports import StepReport
from ladder.training._staging import StagedBatches, transfer
from ladder.training._step import (
    Control,
    Loss,
    Status,
    TrainState,
    build_step,
    checked_loss,
    initial_loss_scale,
)
from ladder.training._trial import TRIAL_STEPS, digest, distance, random_like, spreads_of


class GradientDescent(TrainingAlgorithm):
    """Trains parameters with an optax optimiser, in a jitted step that rejects non-finite values.

    Args:
        loss: `loss(params, state, batch, key)` returns `cost, (state, metrics)`, where `metrics`
            is a dict of numbers. The key is a function of the seed and the iteration.
        params: A pytree of floating-point arrays.
        optimizer: An optax optimiser. One that takes `value`, `grad`, `value_fn` or `obj_fn`,
            such as `lbfgs` or `reduce_on_plateau`, gets those of the step's own batch.
        state: A pytree that the loss updates itself, such as running statistics.
        seed: Seeds the keys.
        device: `auto`, `cpu`, `gpu`, `gpu:N`, `all`, or JAX devices. None reads `$DEVICE`.
        precision: `float32`, `bfloat16` or `float16`. In half precision the loss gets half copies
            of the parameters and the batch; the originals, the state and the optimiser stay
            float32. `float16` also scales the loss.
        autocast: False hands the loss float32 in every precision, for models that cast the
            operands of their own products.
        check_indices: Whether an id that indexes out of range is an error.

    Raises:
        BadInput: If the device is absent, a parameter is no floating-point array, or the
            optimiser needs any other argument.

    Examples:
        >>> def loss(w, state, batch, key):
        ...     return ((batch["x"] @ w - batch["y"]) ** 2).mean(), (state, {})
        >>> algorithm = GradientDescent(loss, np.zeros(2), optax.sgd(0.5))
        >>> algorithm.process_batch({"x": np.eye(2), "y": np.array([6.0, 8.0])})
        {'cost': 50.0, 'gradient_norm': 10.0}
        >>> algorithm.params.tolist()
        [3.0, 4.0]
    """

    def __init__(
        self,
        loss: Loss,
        params: Params,
        optimizer: optax.GradientTransformation,
        state: ModelState = None,
        seed: int = 0,
        *,
        device: DeviceChoice = None,
        precision: str = "float32",
        autocast: bool = True,
        check_indices: bool = True,
    ) -> None:
        if not hasattr(optimizer, "update"):
            raise BadInput("The optimizer must be an optax optimiser, such as optax.adam(1e-3).")
        self._placement: Placement = Placement(device)
        placement = self._placement
        self._precision = precision
        check_precision(precision, placement.local)
        self._loss = checked_loss(loss, precision if autocast else "float32")
        self._caster = BatchCaster()
        self._reports_due: list[StepReport] = []
        self._failure: Exception | None = None
        self._steps_done = 0
        self._latest_inputs: BatchTree = None

        params = placement.put(_as_arrays("parameter", params))
        driven = Optimizer(optimizer, params, placement)
        control = Control.start(whole_number("seed", seed, 0), precision)
        step = build_step(
            self._loss,
            driven,
            placement,
            scale_loss=precision == "float16",
            check_indices=check_indices,
        )
        model = _as_arrays("state", state)
        self._start_at = lambda at: TrainState(at, model, driven.init(at), control)
        self._pipeline = Pipeline(step, self._start_at(params), placement)

    @property
    def params(self) -> Params:
        """The parameters after the latest step. They may be kept, and may be assigned to."""
        return local_copy(self._pipeline.current("params"))

    @params.setter
    def params(self, params: Params) -> None:
        self.load_weights(params=to_host(named_leaves(_as_arrays("parameter", params))))

    @property
    def state(self) -> ModelState:
        """The model's own state after the latest step."""
        return local_copy(self._pipeline.current("model"))

    @state.setter
    def state(self, state: ModelState) -> None:
        self.load_weights(state=to_host(named_leaves(_as_arrays("state", state))))

    @property
    def evaluation_params(self) -> Params:
        """The parameters to predict with: `params`, unless the optimiser is schedule-free."""
        return evaluation_point(self.params, local_copy(self._pipeline.current("optimizer")))

    @property
    def max_skipped(self) -> int:
        """How many non-finite batches the whole run may skip. `NanGuard` sets it."""
        return int(jax.device_get(local_copy(self._pipeline.checked.control.max_skipped)))

    @max_skipped.setter
    def max_skipped(self, limit: int) -> None:
        self._settle()
        state, limit = self._pipeline.checked, whole_number("max_skipped", limit, 0)
        control = state.control._replace(max_skipped=np.int32(limit))
        self._pipeline.reset(state._replace(control=control))

    @property
    def device(self) -> str:
        """Where the parameters are, as read from their arrays."""
        return where_is(self._pipeline.checked.params)

    def process_batch(self, batch: BatchTree) -> Mapping[str, float]:
        """Take one step outside a main loop, wait for it, and return its metrics.

        Raises:
            Diverged: If the step is not finite. Nothing has then changed.
        """
        self._submit(transfer(batch, self._caster, self._placement), self._steps_done + 1)
        reports, failure = self._collect()
        if failure:
            raise failure
        return reports[-1].metrics

    def load_weights(
        self, params: NamedArrays | None = None, state: NamedArrays | None = None
    ) -> None:
        """Replace the parameters or the model's state by arrays named as `named_leaves` names them.

        Raises:
            BadInput: If a name, a shape or a type differs. Nothing has then changed.
        """
        self._settle()
        now = self._pipeline.checked
        if params is not None:
            loaded = restored("parameter", now.params, named_leaves(now.params), params)
            now = now._replace(params=loaded, optimizer=restarted_at(loaded, now.optimizer))
        if state is not None:
            now = now._replace(model=restored("state", now.model, named_leaves(now.model), state))
        self._pipeline.reset(now)

    def compiled_text(self) -> str:
        """The compiler's listing of the step, for the latest batch. Empty before the first."""
        if self._latest_inputs is None:
            return ""
        lowered = self._pipeline.step.lower(self._pipeline.checked, self._latest_inputs)
        return lowered.compile().as_text() or ""

    def state_dict(self) -> StateDict:
        self._settle()
        params, model, optimizer, control = local_copy(self._pipeline.checked)
        evaluated = evaluation_point(params, optimizer)
        return {
            "params": to_host(named_leaves(params)),
            "evaluation_params": None if evaluated is params else to_host(named_leaves(evaluated)),
            "precision": self._precision,
            "state": to_host(named_leaves(model)),
            "optimizer": to_host(optimizer_leaves(optimizer, params)),
            "counters": to_host({name: getattr(control, name) for name in _STORED_COUNTERS}),
        }

    def load_state_dict(self, state: SavedState) -> None:
        self._settle()
        params, model, optimizer, control = self._pipeline.checked
        moments = optimizer_leaves(optimizer, params)
        counters = {name: state["counters"][name] for name in _STORED_COUNTERS}
        # The saved loss scale is kept only if both runs use float16, since no other precision
        # adapts it.
        if {self._precision, state["precision"]} != {"float16"}:
            counters["loss_scale"] = initial_loss_scale(self._precision)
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

    def _try_out(
        self, first: Callable[[], StagedBatches], earlier: SavedState | None
    ) -> StateDict | None:
        spreads = earlier["spreads"] if earlier else spreads_of(self.params)
        params, figures = random_like(self.params, spreads), []
        try:
            staged, state = first(), self._start_at(self._placement.put(params))
            inputs = digest((self._caster.cast(staged.last_batch()), state.model))
            for _ in range(TRIAL_STEPS):
                state, metrics = self._pipeline.step_aside(state, staged)
                moved = distance(local_copy(state.params), params)
                figures.append((metrics["cost"], metrics["gradient_norm"], moved))
        # Training will meet the same error at the right iteration, and explain it there.
        except Exception:
            return None
        on_cpu = self._placement.local.platform == "cpu" and self._precision == "float32"
        return {
            "spreads": spreads,
            "inputs": f"{inputs} {self._precision}",
            "rounding": f"jax {jax.__version__}" if on_cpu else None,
            "figures": np.array(figures),
        }

    def _room(self) -> int:
        return self._pipeline.room

    def _submit(self, staged: StagedBatches, iteration: int) -> bool:
        self._latest_inputs = staged.inputs
        return self._failure is not None or self._pipeline.submit(staged)

    def _collect(self) -> tuple[list[StepReport], Exception | None]:
        self._settle()
        result = self._reports_due, self._failure
        self._reports_due, self._failure = [], None
        return result

    def _settle(self) -> None:
        """Wait for the pending steps, and keep their outcome for `_collect`."""
        completed, failed = self._pipeline.check()
        updated = Status.UPDATED.value
        self._reports_due += [
            StepReport(n, metrics if status == updated else {}, skip and self._diverged(n, *skip))
            for n, (status, metrics, skip) in enumerate(completed, self._steps_done + 1)
        ]
        self._steps_done += len(completed)
        if failed:
            self._failure = self._explain(self._steps_done + 1, failed)

    def _explain(self, iteration: int, failed: Failed) -> Exception:
        staged, reason = failed
        if reason is Status.DIVERGED:
            return self._diverged(iteration, self._pipeline.checked, staged)
        if isinstance(reason, str):
            return Diverged(
                iteration, f"the optimiser made {reason!r} non-finite", staged.last_batch()
            )
        if not isinstance(reason, Exception):
            reason = explain_bad_index(self._loss, *self._operands(self._pipeline.checked, staged))
        elif "forward-mode autodiff" in str(reason) or "'custom_lin'" in str(reason):
            reason = BadInput(
                "The optimiser (as sophia does) or the loss asks for forward-mode derivatives, but "
                "the model (as a ladder does) has hand-written gradients. Use one that needs "
                "reverse mode alone."
            )
        reason.add_note(step_context(iteration, staged.shapes, self.device, reason))
        return reason

    def _diverged(self, iteration: int, before: TrainState, staged: StagedBatches) -> Diverged:
        try:
            cause = first_non_finite(self._loss, *self._operands(before, staged))
        except Exception as error:  # The search must never hide the divergence.
            cause = f"the cost or gradient is not finite (the search for why failed: {error})"
        return Diverged(iteration, cause, staged.last_batch())

    def _operands(
        self, state: TrainState, staged: StagedBatches
    ) -> tuple[Params, ModelState, BatchTree, jax.Array]:
        params, model, _, control = local_copy(state)
        return params, model, self._caster.cast(staged.last_batch()), control.key()


_STORED_COUNTERS = ("step", "seed", "skipped", "loss_scale")


def _as_arrays(what: str, tree: PyTree) -> PyTree:
    def convert(path: KeyPath, leaf: Leaf) -> Leaf:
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
