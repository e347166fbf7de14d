"""A plugin for `ladder train` that prints the time of every `$TIMED_STEPS` steps, and then waits.

It uses only names that every release has. With `$TRIVIAL_STEP`, it swaps the weights and the loss
for one number, which leaves the loop and its extensions as the whole cost.
"""

import os
import sys
import time

from ladder import GradientDescent, MainLoop, SimpleExtension
from ladder.extensions import ShapeAssertions

run, build, watch = MainLoop.run, GradientDescent.__init__, ShapeAssertions.__init__


class Clock(SimpleExtension):
    runs_last = True
    started = 0.0

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        print(time.perf_counter() - self.started, flush=True)
        if not sys.stdin.readline():
            os._exit(0)
        self.started = time.perf_counter()


def timed_run(loop: MainLoop) -> None:
    loop.extensions.append(Clock(every_n_batches=int(os.environ["TIMED_STEPS"])))
    run(loop)


def build_trivial(algorithm: GradientDescent, *given: object, **options: object) -> None:
    build(algorithm, lambda w, state, batch, key: (w * w, (state, {})), 1.0, given[2], **options)


MainLoop.run = timed_run
if os.environ.get("TRIVIAL_STEP"):
    GradientDescent.__init__ = build_trivial
    ShapeAssertions.__init__ = lambda assertions, *layers, **rules: watch(assertions)
