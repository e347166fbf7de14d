"""Runs steps ahead of the host, and finds the last good state when one of them fails.

Each step donates its input, which is much faster than allocating a new state. That is safe because
the host keeps a copy from its last check and the batches since then: any step can be replayed.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BatchTree, PyTree
from ladder.devices import Placement, local_copy
from ladder.training._feed import StagedBatch
from ladder.training._step import Outcome, Status, TrainState, any_of, became_non_finite

# The host checks when the first of these is reached.
_MAX_STEPS = 256
_MAX_SECONDS = 2.0
_MAX_BYTES = 1 << 27
_STEPS_TOGETHER = 32


class Completed(NamedTuple):
    staged: StagedBatch
    status: Status
    metrics: dict[str, float]
    #: For a step that was skipped, the state that it started from.
    before: TrainState | None = None


class Failed(NamedTuple):
    staged: StagedBatch
    #: A latching status, the error that the step raised, or an array that it made non-finite.
    reason: Status | Exception | str


class Pipeline:
    def __init__(
        self,
        step: Callable[[TrainState, BatchTree], tuple[TrainState, Outcome]],
        state: TrainState,
        placement: Placement,
    ) -> None:
        self._placement = placement
        self.step = jax.jit(step, donate_argnums=0, out_shardings=placement.everywhere)
        self._pending: list[tuple[StagedBatch, Outcome | None]] = []
        self._error: Exception | None = None
        self._bytes = 0
        self._window = 1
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

    def submit(self, staged: StagedBatch) -> bool:
        """Dispatch a step, and say whether a check is due."""
        if not self._pending:
            self._started = time.perf_counter()
        outcome = None
        try:
            with jax.transfer_guard_host_to_device("allow"):
                working = _copy(self.checked) if self._working is None else self._working
                self._working, outcome = self.step(working, staged.inputs)
        except Exception as error:
            self._error = error
        self._pending.append((staged, outcome))
        self._bytes += staged.nbytes
        return outcome is None or len(self._pending) >= self._window or self._bytes > _MAX_BYTES

    def check(self) -> tuple[list[Completed], Failed | None]:
        """Wait for the pending steps. Afterwards `checked` is the state after the last good one."""
        pending, error = self._pending, self._error
        self._pending, self._error, self._bytes = [], None, 0
        if not pending:
            return [], None
        if error is None:
            try:
                kept, unsound = _copy_and_inspect(self.checked, self._working)
                # Waiting for the last result first wakes the host once, and not at every step.
                sound = not jax.device_get(unsound)
                completed = [_read(staged, outcome) for staged, outcome in pending]
                if sound and all(step.status < Status.SKIPPED for step in completed):
                    self.checked = kept
                    pace = (time.perf_counter() - self._started) / len(pending)
                    self._window = _window_for(pace)
                    return completed, None
            except Exception as raised:  # The device reports its errors late.
                error = raised
        self._working = None
        if error is not None and jax.process_count() > 1:
            return [], Failed(pending[0][0], error)  # A replay would wait for the others in vain.
        return self._replay([staged for staged, _ in pending], error)

    def _replay(
        self, batches: list[StagedBatch], error: Exception | None
    ) -> tuple[list[Completed], Failed | None]:
        """Take the steps again, one at a time, up to the one that fails."""
        completed: list[Completed] = []
        for staged in batches:
            if error is not None and staged is batches[-1]:
                return completed, Failed(staged, error)
            try:
                with jax.transfer_guard_host_to_device("allow"):
                    after, outcome = self.step(_copy(self.checked), staged.inputs)
                result = _read(staged, outcome)
                flags = jax.device_get(_non_finite_updates(*local_copy((self.checked, after))))
            except Exception as raised:
                return completed, Failed(staged, raised)
            if result.status >= Status.DIVERGED:
                return completed, Failed(staged, result.status)
            if names := [name for name, flag in flags.items() if flag]:
                return completed, Failed(
                    staged, max(names, key=lambda name: name.startswith("params"))
                )
            skipped = result.status == Status.SKIPPED
            completed.append(result._replace(before=self.checked) if skipped else result)
            self.checked = after
        return completed, None


def _window_for(seconds_per_step: float) -> int:
    if jax.process_count() > 1:
        return _STEPS_TOGETHER  # Clocks differ, and all must replay a failure at the same step.
    return int(np.clip(_MAX_SECONDS / seconds_per_step, 1, _MAX_STEPS))


def _read(staged: StagedBatch, outcome: Outcome | None) -> Completed:
    assert outcome is not None
    with jax.transfer_guard_device_to_host("allow"):
        status, *values = np.asarray(outcome.values).tolist()
    return Completed(staged, Status(int(status)), dict(zip(outcome.names, values, strict=True)))


@jax.jit
def _copy(tree: PyTree) -> PyTree:
    return jax.tree.map(jnp.copy, tree)


@jax.jit
def _non_finite_updates(before: TrainState, after: TrainState) -> dict[str, jax.Array]:
    return became_non_finite(before._replace(control=None), after._replace(control=None))  # type: ignore[arg-type]


@jax.jit
def _copy_and_inspect(before: TrainState, after: TrainState) -> tuple[TrainState, jax.Array]:
    """A finite gradient can still give a non-finite update. Looking here keeps the step lean."""
    return _copy(after), any_of(_non_finite_updates(before, after))
