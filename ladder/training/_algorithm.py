"""What the main loop asks of a training algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from ladder.base import BatchTree, Params, SavedState, StateDict
from ladder.devices import Placement
from ladder.training._reports import StepReport
from ladder.training._staging import StagedBatches


class TrainingAlgorithm(ABC):
    """Subclass this to train by other means than `GradientDescent`."""

    #: Where batches are wanted; None leaves them as the stream gave them.
    _placement: Placement | None = None
    _reports: tuple[StepReport, ...] = ()

    @property
    def evaluation_params(self) -> Params:
        """The parameters to validate with. By default, they are the subclass's `params`."""
        return self.params  # type: ignore[attr-defined]

    @abstractmethod
    def process_batch(self, batch: BatchTree) -> Mapping[str, float] | None:
        """Take one step, and return its metrics if it has any."""

    @abstractmethod
    def state_dict(self) -> StateDict:
        """Everything that training changes, in the types that `Extension.state_dict` allows."""

    @abstractmethod
    def load_state_dict(self, state: SavedState) -> None:
        """Take back what `state_dict` gave."""

    def _try_out(
        self, first: Callable[[], StagedBatches], earlier: SavedState | None
    ) -> StateDict | None:
        """Take trial steps on the first batch and return their figures, or None if unsupported."""
        return None

    def _room(self) -> int:
        """How many steps `_submit` may be given at once."""
        return 1

    def _submit(self, staged: StagedBatches, iteration: int) -> bool:
        """Start the steps from `iteration` on, and say whether it is time to `_collect`."""
        self._reports += (StepReport(iteration, self.process_batch(staged.last_batch()) or {}),)
        return True

    def _collect(self) -> tuple[list[StepReport], Exception | None]:
        """Wait for the started steps. Return those that completed, and what stopped the rest."""
        reports, self._reports = list(self._reports), ()
        return reports, None
