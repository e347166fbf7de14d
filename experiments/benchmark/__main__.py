"""Times a training step of ours against its peers, in interleaved rounds.

    python experiments/benchmark [--models NAME...] [--rounds N] [--output FILE]

Ours runs in the real main loop with the extensions of `ladder train`; an extension stops the clock
between rounds and times the others. Pixels are random, so no data set is needed.
"""

import argparse
import importlib.util
import json
import logging
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import jax_peer
import numpy as np
import products
from workload import check_peer, workload_of

from ladder import Extension, MainLoop
from ladder.base import format_table, only_messages_from
from ladder.config import expand, read_preset
from ladder.datasets import named_shape
from ladder.datasets._named import NamedData
from ladder.devices import keep_freed_memory
from ladder.runs import RunFolder, Source, Trainer, make_plan
from ladder.runs._run import folder_extensions
from ladder.storage import library_versions

# Steps in a round on a CPU: about what the loop runs between checks, or between rows of the log.
STEPS = {"mnist_100_full": 60, "mnist_100_conv_gamma": 3, "digits": 210}
LOOP, BARE, FLOOR = "ladder, in the main loop", "ladder, bare step", "products alone"
Stepper = Callable[[int], None]


class Rounds(Extension):
    runs_last = True

    def __init__(self, steps: int, rounds: int) -> None:
        self.steps, self.rounds = steps, rounds
        self.rivals: dict[str, Stepper] = {}
        self.milliseconds: dict[str, list[float]] = {}
        self._started = 0.0

    def after_batch(self, loop: MainLoop) -> None:
        if loop.iterations_done % self.steps:
            return
        loop.sync()
        times = {LOOP: (time.perf_counter() - self._started) / self.steps}
        warming_up = loop.iterations_done == self.steps
        if warming_up:
            self.rivals = {BARE: bare_stepper(loop), **self.rivals}
        for name, run in self.rivals.items():
            steps = self.steps if name == BARE else max(2, self.steps // 5)
            started = time.perf_counter()
            run(steps)
            times[name] = (time.perf_counter() - started) / steps
        # PyTorch's threads spin on after a step, and would slow whoever came next.
        time.sleep(0.25)
        for name, seconds in {} if warming_up else times.items():
            self.milliseconds.setdefault(name, []).append(1000 * seconds)
        if loop.iterations_done > self.steps * self.rounds:
            loop.request_stop()
        self._started = time.perf_counter()


def bare_stepper(loop: MainLoop) -> Stepper:
    """The loop's own compiled step, called on one batch that is already on the device."""
    assert loop._staged is not None
    pipeline = loop.algorithm._pipeline
    state = jax.tree.map(jnp.copy, pipeline.checked)
    inputs = loop.algorithm._placement.put(loop._staged.inputs)

    def run(steps: int) -> None:
        nonlocal state
        for _ in range(steps):
            state, _ = pipeline.step(state, inputs)
        jax.block_until_ready(state)

    return run


def random_source(settings: dict[str, Any]) -> Source:
    shape, classes = named_shape(settings.get("dataset", "mnist"))
    rows = settings.get("unlabeled_samples", 1400)
    x = np.random.default_rng(0).random((rows, *shape), np.float32)
    y = np.arange(rows, dtype=np.int32) % classes
    return Source(NamedData(x, y, x, y, tuple(range(classes))).examples(), own=False)


def measure(preset: str, rounds: int, with_peers: bool) -> dict[str, list[float]]:
    on_gpu = jax.default_backend() == "gpu"
    settings = expand(read_preset(preset))[0] | {"num_epochs": 100_000}
    plan = make_plan(settings, read_source=lambda version: random_source(settings))
    clock = Rounds(STEPS[preset] * (10 if on_gpu else 1), rounds)
    with tempfile.TemporaryDirectory() as folder, only_messages_from(logging.WARNING):
        trainer = Trainer(plan)
        work = workload_of(
            trainer.learner.ladder.architecture, next(trainer.loop.data_stream.get_epoch_iterator())
        )
        clock.rivals[FLOOR] = products.stepper(work)
        if with_peers:
            clock.rivals["straightforward JAX"] = jax_peer.stepper(work)
        if with_peers and importlib.util.find_spec("torch"):
            import torch_peer

            device = "cuda" if on_gpu else "cpu"
            clock.rivals["PyTorch, eager"] = torch_peer.stepper(work, device, compiled=False)
            clock.rivals["PyTorch, compiled"] = torch_peer.stepper(work, device, compiled=True)
        trainer.fit([*folder_extensions(plan, RunFolder(Path(folder)), 0), clock])
    return clock.milliseconds


def table(milliseconds: dict[str, list[float]]) -> str:
    """Ratios are taken within each round, as the machine's speed drifts between rounds."""
    rows = []
    for name, times in milliseconds.items():
        ratios = np.divide(times, milliseconds[LOOP])
        low, middle, high = np.percentile(ratios, [25, 50, 75])
        rows.append(
            {
                "step": name,
                "median ms": f"{statistics.median(times):.2f}",
                "time over ours": f"{middle:.3f}",
                "quartiles": f"{low:.2f} to {high:.2f}",
            }
        )
    return format_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--no-peers", action="store_true", help="time only ours and the products")
    parser.add_argument("--output", type=Path, help="a JSON file in which to update these models")
    args = parser.parse_args()

    keep_freed_memory()  # As the command does. It helps the peers too.
    versions = dict(library_versions())
    if not args.no_peers:
        check_peer(jax_peer.recorded_cost)
        if importlib.util.find_spec("torch"):
            import torch_peer

            check_peer(torch_peer.recorded_cost)
            versions["torch"] = torch_peer.torch.__version__
        else:
            print('PyTorch is left out; `pip install ".[benchmark]"` adds it.')
    earlier = args.output and args.output.exists()
    results = json.loads(args.output.read_text())["ms"] if earlier else {}
    for preset in args.models:
        results[preset] = measure(preset, args.rounds, not args.no_peers)
        print(f"\n{preset}\n{table(results[preset])}", flush=True)
    if args.output:
        rounded = jax.tree.map(lambda value: round(value, 3), results)
        record = {"device": jax.devices()[0].device_kind, "versions": versions, "ms": rounded}
        args.output.write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()
