"""Lets the rivals take turns, and on a shared machine keeps only the undisturbed turns."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

#: Takes some steps, and returns the seconds of one.
Timer = Callable[[], float]

_PAUSE_SECONDS = 0.25
#: Of one core. More than this, while the benchmark sleeps, is another program at work.
_BUSY_SHARE = 0.15


@dataclass(frozen=True)
class Rounds:
    """With `when_idle`, a turn counts only if the machine is idle just before and just after it."""

    count: int
    when_idle: bool = False

    def run(self, timers: Mapping[str, Timer], warm_up: bool = True) -> dict[str, list[float]]:
        """The milliseconds that each timer gives in each round."""
        for timer in timers.values() if warm_up else ():
            timer()
        milliseconds: dict[str, list[float]] = {name: [] for name in timers}
        for _ in range(self.count):
            for name, timer in timers.items():
                milliseconds[name].append(1000 * self._turn(timer))
        return milliseconds

    def _turn(self, timer: Timer) -> float:
        while True:
            time.sleep(_PAUSE_SECONDS)  # Threads spin on after a step, and would slow the next.
            if not self.when_idle:
                return timer()
            if _is_idle():
                seconds = timer()
                time.sleep(_PAUSE_SECONDS)
                if _is_idle():
                    return seconds


def _is_idle() -> bool:
    before = _busy_seconds()
    time.sleep(_PAUSE_SECONDS)
    return _busy_seconds() - before < _BUSY_SHARE * _PAUSE_SECONDS


def _busy_seconds() -> float:
    """Linux's count for all cores. Even a niced program slows PyTorch's threads tenfold."""
    user, niced, system = Path("/proc/stat").read_text().split()[1:4]
    return (int(user) + int(niced) + int(system)) / 100
