"""The ways that a run ends short of finishing."""

from signal import Signals

from ladder.base import BatchTree


class Diverged(ArithmeticError):
    """A step's cost, gradient or update was not finite. The state is that of the step before.

    Attributes:
        iteration: The bad step, counted from 1.
        cause: What went non-finite first.
        batch: The step's batch.
    """

    def __init__(self, iteration: int, cause: str, batch: BatchTree = None) -> None:
        super().__init__(iteration, cause)
        self.iteration = iteration
        self.cause = cause
        self.batch = batch

    def __str__(self) -> str:
        return f"Training diverged at iteration {self.iteration}: {self.cause}."


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run. Like Ctrl-C itself, it passes through `except Exception`.

    Attributes:
        signal: The signal; a program should exit with 128 plus its number.
    """

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = Signals(signal)

    def __str__(self) -> str:
        return f"Interrupted by {self.signal.name}."
