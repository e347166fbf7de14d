"""What the host learns of each step."""

from collections.abc import Mapping
from typing import NamedTuple

from ladder.training._outcomes import Diverged


class StepReport(NamedTuple):
    """The outcome of one step.

    Attributes:
        iteration: Counted from 1.
        metrics: Empty if the step made no update.
        skipped: Set if the step was skipped because it was not finite.
    """

    iteration: int
    metrics: Mapping[str, float]
    skipped: Diverged | None = None
