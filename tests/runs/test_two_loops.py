"""A ladder in folds and the distillation after it are both stopped and resumed."""

import hashlib
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ladder import train
from ladder.runs import open_model
from ladder.training import MainLoop, named_leaves
from tests.support import Counter, logged_metrics, needs_signals

SETTINGS = {"data": "table.csv", "method": "fixmatch", "encoder_layers": 2, "folds": 2}
SETTINGS |= {"num_epochs": 10, "batch_size": 40, "lr": 0.05}
TRAIN = "train", *(f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items())
#: The iterations of the folds, and of the whole run.
FIRST_LOOP, BOTH_LOOPS = 20, 70


@pytest.fixture(autouse=True)
def _table(ladder):
    kinds = np.arange(80) % 2
    table = pd.DataFrame(np.random.RandomState(0).randn(80, 3) + 4 * kinds[:, None]).add_prefix("x")
    table.assign(label=np.where(np.arange(80) < 30, kinds, -1)).to_csv("table.csv", index=False)


def digest_of_shipped_weights(run):
    digest = hashlib.sha256()
    for name, array in sorted(named_leaves(open_model(Path(run)).network.params).items()):
        digest.update(name.encode() + array.tobytes())
    return digest.hexdigest()


def test_the_limits_pause_each_loop_and_the_run_ends_with_the_same_model_file(ladder):
    straight = ladder.json(*TRAIN, "--run-dir", "straight")
    assert (straight["iterations"], straight["epochs"]) == (BOTH_LOOPS, 10)
    assert straight["parameters_sha256"] == digest_of_shipped_weights("straight")
    assert "Distilling the folds' networks into one, for 50 more iterations" in ladder.err

    for limit in (7, FIRST_LOOP, FIRST_LOOP + 9):
        paused = ladder.json(*TRAIN, "--run-dir", "run", "--max-iterations", limit)
        assert (paused["status"], paused["iterations"]) == ("paused", limit)
        assert paused["stop_reason"] == f"reached {limit} iterations"
        assert paused["parameters_sha256"] == digest_of_shipped_weights("run")
        assert ("Distilling" in ladder.err) == (limit >= FIRST_LOOP)
        assert ladder.json("evaluate", "run", "--data", "table.csv")["error_percent"] < 20
    late = ladder.json("resume", "run", "--time-limit", 0, status=75)
    assert late["status"] == "paused" and FIRST_LOOP + 9 < late["iterations"] < BOTH_LOOPS

    assert ladder.json("resume", "run") == straight | {"run_dir": "run"}
    assert Path("run/model.h5").read_bytes() == Path("straight/model.h5").read_bytes()
    for loop in (".", f"checkpoints/distillation-{FIRST_LOOP:09d}"):
        assert logged_metrics(Path("run", loop)) == logged_metrics(Path("straight", loop)) != []


@needs_signals
def test_a_signal_saves_the_distillation_and_a_longer_run_is_distilled_afresh(ladder, monkeypatch):
    take_steps = MainLoop._take_steps

    def signal_in_the_second_loop(loop, staged):
        if "answers" in loop.batch_shapes:
            signal.raise_signal(signal.SIGTERM)
        take_steps(loop, staged)

    with monkeypatch.context() as patch:
        patch.setattr(MainLoop, "_take_steps", signal_in_the_second_loop)
        stopped = ladder.json(*TRAIN, "--run-dir", "run", status=128 + signal.SIGTERM)
    assert stopped["stop_reason"] == "interrupted by SIGTERM"
    assert 0 < (distilled := stopped["iterations"] - FIRST_LOOP) < BOTH_LOOPS - FIRST_LOOP
    finished = ladder.json("resume", "run")
    assert f"iteration-{distilled:09d}.h5, at iteration {distilled}." in ladder.err

    longer = ladder.json("resume", "run", "--num-epochs", 12)
    assert longer["iterations"] == BOTH_LOOPS + 4 and ladder.err.count("Resuming from") == 1
    assert longer["parameters_sha256"] != finished["parameters_sha256"]
    assert [p.name for p in Path("run").glob("*/distillation-*")] == ["distillation-000000024"]


def test_the_users_extensions_are_told_which_loop_they_miss():
    with pytest.warns(UserWarning, match="not called while those are distilled"):
        result = train(**SETTINGS, extensions=[counter := Counter()], verbose=False)
    assert (counter.batches, result.iterations) == (FIRST_LOOP, BOTH_LOOPS)


def test_a_model_of_numbers_that_paused_before_its_distillation_predicts(ladder):
    table = pd.read_csv("table.csv")
    table.assign(label=table.x0.where(table.index < 40)).to_csv("table.csv", index=False)
    flags = "--learners", "ladder", "--folds", 2, "--encoder-layers", 1, "--lr", 0.05
    ladder("train", "--data", "table.csv", *flags, "--run-dir", "run", "--max-iterations", 40)
    assert ladder.json("evaluate", "run", "--data", "table.csv")["rmse"] < table.x0.std() / 2
