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
from ladder._messages import only_messages_from
from ladder._tables import format_table
from ladder._versions import library_versions
from ladder.data._examples import Codec, Examples
from ladder.data._named import NamedData
from ladder.devices._startup import keep_freed_memory
from ladder.experiment._config_files import expand, read_preset
from ladder.experiment._data import Source
from ladder.experiment._plan import make_plan, named_shape
from ladder.experiment._run import folder_extensions
from ladder.experiment._run_folder import RunFolder
from ladder.experiment._trainer import Trainer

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
    assert loop._fed is not None
    pipeline = loop.algorithm._pipeline
    state = jax.tree.map(jnp.copy, pipeline.checked)
    inputs = loop.algorithm._placement.put(loop._fed.inputs)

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
    codec = Codec.for_named(NamedData(x, y, x, y, tuple(range(classes))))
    return Source(Examples(x, y, codec), own=False)


def measure(preset: str, rounds: int, with_peers: bool) -> dict[str, list[float]]:
    on_gpu = jax.default_backend() == "gpu"
    settings = expand(read_preset(preset))[0] | {"num_epochs": 100_000}
    plan = make_plan(settings, source=random_source(settings))
    clock = Rounds(STEPS[preset] * (10 if on_gpu else 1), rounds)
    with tempfile.TemporaryDirectory() as folder, only_messages_from(logging.WARNING):
        trainer = Trainer(plan, [*folder_extensions(plan, RunFolder(Path(folder)), 0), clock])
        work = workload_of(plan.network, next(trainer.loop.data_stream.get_epoch_iterator()))
        clock.rivals[FLOOR] = products.stepper(work)
        if with_peers:
            clock.rivals["straightforward JAX"] = jax_peer.stepper(work)
        if with_peers and importlib.util.find_spec("torch"):
            import torch_peer

            device = "cuda" if on_gpu else "cpu"
            clock.rivals["PyTorch, eager"] = torch_peer.stepper(work, device, compiled=False)
            clock.rivals["PyTorch, compiled"] = torch_peer.stepper(work, device, compiled=True)
        trainer.loop.run()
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
