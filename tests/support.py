"""Small models, loops and child processes that the tests share."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from ladder import Extension, GradientDescent, MainLoop
from ladder.automl import training_data
from ladder.cli import main
from ladder.config import InMemory, ReadOptions, parse_settings
from ladder.data import ArrayDataset, DataStream, ShuffledScheme, Stream
from ladder.datasets import DatasetReader, FitArguments, read_dataset
from ladder.learners import LadderTrainer
from ladder.runs._plan import new_plan
from ladder.table import Listing, series_of, table_of
from ladder.tasks import Classification
from ladder.training import TrainingAlgorithm

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not (SHARED / "datasets").is_dir(), reason="needs the real data in ../shared"
)
ON_WINDOWS = sys.platform == "win32"
needs_signals = pytest.mark.skipif(ON_WINDOWS, reason="Windows sends no signal to one process")
#: The exit status of a child after `kill()`.
KILLED = 1 if ON_WINDOWS else -signal.SIGKILL

#: The smallest run with every part of a ladder: 3 epochs of 4 iterations, with validation.
TINY = (
    *("--dataset", "digits", "--encoder-layers", "10", "--decoder-spec", "0-gauss"),
    *("--denoising-cost-x", "0,1", "--labeled-samples", "50", "--unlabeled-samples", "400"),
    *("--valid-set-size", "100", "--num-epochs", "3", "--lr", "0.02"),
)


def regression(rows=40):
    x = np.random.RandomState(0).randn(rows, 3).astype(np.float32)
    return {"x": x, "y": x @ np.float32([1, -2, 3])}


def noisy_loss(params, state, batch, key):
    """It uses the key and keeps a running mean, so that a slip in either changes the result."""
    error = batch["x"] @ params["w"] - batch["y"] + 0.1 * jax.random.normal(key, batch["y"].shape)
    state = {"mean": 0.9 * state["mean"] + 0.1 * batch["y"].mean()}
    return (error**2).mean(), (state, {"mae": abs(error).mean()})


def descent(loss=noisy_loss, optimizer=None, **options):
    optimizer = optimizer or optax.adam(0.1)
    return GradientDescent(loss, {"w": jnp.zeros(3)}, optimizer, {"mean": 0.0}, **options)


def shuffled(arrays=None, batch_size=8):
    return DataStream(ArrayDataset(arrays or regression()), ShuffledScheme(batch_size, seed=0))


def run_loop(*extensions, algorithm=None, stream=None):
    loop = MainLoop(algorithm or descent(), stream or shuffled(), extensions)
    loop.run()
    return loop


def assert_same_state(one, other):
    jax.tree.map(np.testing.assert_array_equal, one.state_dict(), other.state_dict())


class Altered(Stream):
    """The usual stream, with `change` applied to the batches of some iterations."""

    def __init__(self, change, *iterations):
        self.inner, self.change, self.iterations = shuffled(), change, iterations

    def num_batches(self, epoch):
        return self.inner.num_batches(epoch)

    def get_batch(self, epoch, index):
        batch = self.inner.get_batch(epoch, index)
        due = epoch * self.num_batches(epoch) + index + 1 in self.iterations
        return self.change(batch) if due else batch

    def fingerprint(self):
        return self.inner.fingerprint()


class Recorder(TrainingAlgorithm):
    """Compiles nothing, and remembers the first value of every batch."""

    def __init__(self):
        self.seen = []

    def process_batch(self, batch):
        self.seen.append(float(batch["y"][0]))
        return {"cost": self.seen[-1]}

    def state_dict(self):
        return {"seen": self.seen}

    def load_state_dict(self, state):
        self.seen = list(state["seen"])


class At(Extension):
    """Calls `action(loop)` after one iteration."""

    def __init__(self, iteration, action):
        self.iteration, self.action = iteration, action

    def after_batch(self, loop):
        if loop.iterations_done == self.iteration:
            self.action(loop)


class Counter(Extension):
    def before_training(self, loop):
        self.batches = 0

    def after_batch(self, loop):
        self.batches += 1

    def state_dict(self):
        return {"batches": self.batches}

    def load_state_dict(self, state):
        self.batches = state["batches"]


def fail(_):
    raise RuntimeError("planned failure")


class Commands:
    """Runs `ladder` in this process."""

    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *words, status=0):
        self._capture.readouterr()
        code = main([str(word) for word in words])
        self.out, self.err = self._capture.readouterr()
        assert code == status, self.err
        return self.err

    def json(self, command, *words, status=0):
        self(command, "--json", *words, status=status)
        lines = [json.loads(line) for line in self.out.splitlines()]
        return lines[0] if len(lines) == 1 else lines


def start_python(*words, **environment):
    return subprocess.Popen(
        [sys.executable, "-W", "error::DeprecationWarning", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(ROOT), *filter(None, [os.getenv("PYTHONPATH")])])}
        | environment,
    )


def finish(child, status=0):
    try:
        out, err = child.communicate(timeout=300)
    finally:
        child.kill()
    assert child.returncode == status, err
    return out, err


def wait_for(condition, child):
    deadline = time.monotonic() + 200
    while not condition():
        assert child.poll() is None, child.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.01)


def edited_zip(content, member, *changes):
    """A zip file with some of one member's bytes replaced."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            data = old.read(name)
            for pattern, replacement in changes if name == member else ():
                data, count = re.subn(pattern, replacement, data)
                assert count
            new.writestr(name, data)
    return out.getvalue()


def logged_metrics(folder):
    rows = map(json.loads, (folder / "log.jsonl").read_text().splitlines())
    return [{k: v for k, v in row.items() if not k.startswith("time_")} for row in rows]


def dataset_from_arrays(x, y, options=None):
    targets = np.array(y, np.int32)
    options, task = options or ReadOptions(), Classification(tuple(range(targets.max() + 1)))
    return read_dataset(InMemory.of(FitArguments(table_of(x, options), targets, task)), options)


def plan_of(settings):
    return new_plan(parse_settings(settings), DatasetReader())


def trainer_of(settings):
    """The ladder that some settings describe, ready to train; with folds, a stack of them."""
    plan = plan_of(settings)
    data, _ = training_data(plan.dataset, plan.config)
    sets = [np.roll(data.split.labeled, n)[1:] for n in range(plan.config.procedure.folds)]
    return LadderTrainer(data, plan.config, sets)


def listing_of(header, rows):
    """A table to hand out, from rows of Python's values."""
    return Listing.of(list(map(series_of, header, map(list, zip(*rows, strict=True)))))


def columns_of(dataset):
    """The names of the columns that a model would read, in the order of the table."""
    return tuple(dataset.preprocessor.schema.features)


def types_of(dataset):
    """Each such column's categories, or else the name of its type."""
    types = dataset.preprocessor.schema.features
    return {name: kind.values or kind.name for name, kind in types.items()}
