"""What the main loop asks of a training algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from ladder.devices._placement import Placement
from ladder.training._feed import Fed
from ladder.training._outcomes import Diverged


class StepReport(NamedTuple):
    """The outcome of one step."""

    #: Counted from 1.
    iteration: int
    #: Empty if the step made no update.
    metrics: Mapping[str, float]
    #: Set if the step was skipped because it was not finite.
    skipped: Diverged | None = None


class TrainingAlgorithm(ABC):
    """Subclass this to train by other means than `GradientDescent`."""

    #: Where batches are wanted; None leaves them as the stream gave them.
    _placement: Placement | None = None
    _reports: tuple[StepReport, ...] = ()

    @abstractmethod
    def process_batch(self, batch: Any) -> Mapping[str, float] | None:
        """Take one step, and return its metrics if it has any."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """Everything that training changes, in the types that `Extension.state_dict` allows."""

    @abstractmethod
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take back what `state_dict` gave."""

    def _submit(self, fed: Fed, iteration: int) -> bool:
        """Start a step, and say whether it is time to `_collect`."""
        self._reports += (StepReport(iteration, self.process_batch(fed.host()) or {}),)
        return True

    def _collect(self) -> tuple[list[StepReport], Exception | None]:
        """Wait for the started steps. Return those that completed, and what stopped the rest."""
        reports, self._reports = list(self._reports), ()
        return reports, None
