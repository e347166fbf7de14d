"""Runs steps ahead of the host, and finds the last good state when one of them fails.

Each step donates its input, which is much faster than allocating a new state. That is safe because
the host keeps a copy from its last check and the batches since then: any step can be replayed.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import repeat
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BatchTree, PyTree
from ladder.devices import Placement, local_copy
from ladder.training._staging import MAX_BLOCK, Selection, StagedBatches
from ladder.training._step import Outcome, Status, TrainState, any_of, became_non_finite

# The host checks when the first of these is reached, or `MAX_BLOCK` steps.
_MAX_SECONDS = 2.0
_MAX_BYTES = 1 << 27
_STEPS_TOGETHER = 32

Step = Callable[[TrainState, BatchTree | Selection], tuple[TrainState, Outcome]]


class Completed(NamedTuple):
    status: int
    metrics: dict[str, float]
    #: For a step that was skipped, the state that it started from, and its batch.
    skipped: tuple[TrainState, StagedBatches] | None = None


class Failed(NamedTuple):
    staged: StagedBatches
    #: A latching status, the error that the step raised, or an array that it made non-finite.
    reason: Status | Exception | str


class Pipeline:
    def __init__(self, step: Step, state: TrainState, placement: Placement) -> None:
        self._placement = placement
        self.step = jax.jit(step, donate_argnums=0, out_shardings=placement.everywhere)
        #: The function that takes a step. `VectorizedSeeds` replaces it with its shared step.
        self.dispatch: Step = self.step
        self._pending: list[tuple[StagedBatches, Outcome | None]] = []
        self._error: Exception | None = None
        self._steps = self._bytes = 0
        self._window = 1
        self._has_run = self._takes_blocks = False
        self._started = 0.0
        self.reset(state)

    def reset(self, state: TrainState) -> None:
        """Start again from `state`. No step may be pending."""
        #: The state at the last check. It is never donated.
        self.checked: TrainState = self._placement.put(state)
        self._working: TrainState | None = None

    def current(self, part: str) -> PyTree:
        """A part of the newest state, in arrays that the caller may keep."""
        if not self._pending or self._error:
            return getattr(self.checked, part)
        return _copy(getattr(self._working, part))

    @property
    def room(self) -> int:
        """How many steps may be submitted at once."""
        return self._window - self._steps if self._takes_blocks else 1

    def submit(self, staged: StagedBatches) -> bool:
        """Dispatch some steps, and say whether a check is due."""
        if not self._pending:
            self._started = time.perf_counter()
        outcome = None
        try:
            with jax.transfer_guard_host_to_device("allow"), self._preparing_the_check(staged):
                working = _copy(self.checked) if self._working is None else self._working
                self._working, outcome = self.dispatch(working, staged.inputs)
            self._takes_blocks |= outcome.takes_blocks
        except Exception as error:
            self._error = error
        self._pending.append((staged, outcome))
        self._steps += staged.size
        self._bytes += 0 if staged.first else staged.nbytes
        return outcome is None or self._steps >= self._window or self._bytes > _MAX_BYTES

    def check(self) -> tuple[list[Completed], Failed | None]:
        """Wait for the pending steps. Afterwards `checked` is the state after the last good one."""
        pending, error = self._pending, self._error
        self._pending, self._error, self._steps, self._bytes = [], None, 0, 0
        if not pending:
            return [], None
        if error is None:
            try:
                kept, unsound = _copy_and_inspect(self.checked, self._working)
                completed = _read(pending, after=unsound)
                if (
                    not jax.device_get(unsound)
                    and max(c.status for c in completed) < Status.SKIPPED
                ):
                    self.checked = kept
                    self._window = _window_for(
                        (time.perf_counter() - self._started) / len(completed)
                    )
                    return completed, None
            except Exception as raised:  # The device reports its errors late.
                error = raised
        self._working = None
        singles = [staged.part(n, 1) for staged, _ in pending for n in range(staged.size)]
        if error is not None and jax.process_count() > 1:
            return [], Failed(singles[0], error)  # A replay would wait for the others in vain.
        return self._replay(singles, error)

    def step_aside(
        self, state: TrainState, staged: StagedBatches
    ) -> tuple[TrainState, dict[str, float]]:
        """One step from another state, which is no part of the run, and its metrics."""
        with jax.transfer_guard_host_to_device("allow"):
            state, outcome = self.step(_copy(self._placement.put(state)), staged.inputs)
        return state, _read([(staged, outcome)], after=outcome.values)[0].metrics

    def _preparing_the_check(self, staged: StagedBatches) -> AbstractContextManager[object]:
        """Compile the check's program on another thread, while the first step is compiled."""
        if self._has_run:
            return nullcontext()
        # Lowering holds the GIL, so it is done before the thread starts. The step then finds it
        # cached.
        if self.dispatch is self.step:
            self.step.lower(self.checked, staged.inputs)
        self._has_run, pool = True, ThreadPoolExecutor(1)
        pool.submit(lambda state: _copy_and_inspect.lower(state, state).compile(), self.checked)
        return pool

    def _replay(
        self, batches: list[StagedBatches], error: Exception | None
    ) -> tuple[list[Completed], Failed | None]:
        """Take the steps again, one at a time, up to the one that fails."""
        completed: list[Completed] = []
        for staged in batches:
            if error is not None and staged is batches[-1]:
                return completed, Failed(staged, error)
            try:
                with jax.transfer_guard_host_to_device("allow"):
                    after, outcome = self.dispatch(_copy(self.checked), staged.inputs)
                (result,) = _read([(staged, outcome)], after=outcome.values)
                flags = jax.device_get(_non_finite_updates(*local_copy((self.checked, after))))
            except Exception as raised:
                return completed, Failed(staged, raised)
            if result.status >= Status.DIVERGED:
                return completed, Failed(staged, Status(result.status))
            if names := [name for name, flag in flags.items() if flag]:
                return completed, Failed(
                    staged, max(names, key=lambda name: name.startswith("params"))
                )
            skipped = result.status == Status.SKIPPED
            completed.append(result._replace(skipped=(self.checked, staged)) if skipped else result)
            self.checked = after
        return completed, None


def _window_for(seconds_per_step: float) -> int:
    if jax.process_count() > 1:
        return _STEPS_TOGETHER  # Clocks differ, and all must replay a failure at the same step.
    return int(np.clip(_MAX_SECONDS / seconds_per_step, 1, MAX_BLOCK))


def _read(
    pending: Sequence[tuple[StagedBatches, Outcome | None]], after: jax.Array
) -> list[Completed]:
    # Waiting for the last result first wakes the host once, and not for each.
    after.block_until_ready()
    outcomes = jax.device_get([outcome for _, outcome in pending])
    completed: list[Completed] = []
    for (staged, _), outcome in zip(pending, outcomes, strict=True):
        lines = outcome.values[staged.first : staged.first + staged.size]
        metrics = map(dict, map(zip, repeat(outcome.names), lines[:, 1:].tolist()))
        completed += map(Completed, lines[:, 0].astype(int).tolist(), metrics)
    return completed


@jax.jit
def _copy(tree: PyTree) -> PyTree:
    return jax.tree.map(jnp.copy, tree)


@jax.jit
def _non_finite_updates(before: TrainState, after: TrainState) -> dict[str, jax.Array]:
    return became_non_finite(before._replace(control=None), after._replace(control=None))  # type: ignore[arg-type]


@jax.jit
def _copy_and_inspect(before: TrainState, after: TrainState) -> tuple[TrainState, jax.Array]:
    """Return a copy of `after`, and whether any array has become non-finite since `before`.

    A finite gradient can still give a non-finite update. Checking here keeps the step itself fast.
    """
    return _copy(after), any_of(_non_finite_updates(before, after))
