"""The first and the last 10,000 of 150,000 tiny steps, with a checkpoint after each epoch of 100.

Each epoch logs twelve records. A process that has come that far takes turns with a fresh one.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

STEPS, SPAN, TURN = 150_000, 10_000, 500


def first_and_last(checkouts: Mapping[str, Path], rounds: int) -> dict[str, list[float]]:
    """Milliseconds for a step. The first 10,000 go by the checkout's own name."""
    found: dict[str, list[float]] = {}
    for name, checkout in [*checkouts.items()] * rounds:
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        options["env"] = os.environ | {"PYTHONPATH": str(checkout)}
        with (
            subprocess.Popen([sys.executable, __file__, "0"], **options) as first,
            subprocess.Popen([sys.executable, __file__, str(STEPS - SPAN)], **options) as last,
        ):
            children = {name: first, f"{name}, the last steps": last}
            seconds = dict.fromkeys(children, 0.0)
            for child in children.values():
                child.stdout.readline()
            for _ in range(SPAN // TURN):
                for key, child in children.items():
                    print(file=child.stdin, flush=True)
                    seconds[key] += float(child.stdout.readline())
        for key, total in seconds.items():
            found.setdefault(key, []).append(1000 * total / SPAN)
    return found


def train(folder: str, start: int) -> None:
    """From just after `start`, which leaves compiling out, it waits before each turn."""
    import numpy as np
    import optax

    from ladder import GradientDescent, MainLoop, SimpleExtension
    from ladder.data import ArrayDataset, DataStream, ShuffledScheme
    from ladder.extensions import Checkpoint, FinishAfter, SaveLog, TrainingDataMonitoring

    class Turns(SimpleExtension):
        started = 0.0

        def do(self, loop: MainLoop) -> None:
            if loop.iterations_done > start:
                print(time.perf_counter() - self.started, flush=True)
                sys.stdin.readline()
                self.started = time.perf_counter()

    def loss(w, state, batch, key):
        cost = ((batch["x"] @ w - 1) ** 2).mean()
        return cost, (state, {f"metric_{n}": n * cost for n in range(10)})

    rows = ArrayDataset({"x": np.random.default_rng(0).random((1000, 3), np.float32)})
    extensions = [
        TrainingDataMonitoring(),
        Turns(every_n_batches=TURN),
        FinishAfter(after_n_batches=start + SPAN + TURN),
        SaveLog(f"{folder}/log.jsonl"),
        Checkpoint(folder),
    ]
    algorithm = GradientDescent(loss, np.zeros(3), optax.adam(1e-3))
    MainLoop(algorithm, DataStream(rows, ShuffledScheme(10)), extensions).run()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        train(scratch, int(sys.argv[1]))
