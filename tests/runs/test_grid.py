"""Seeds that train together, and grids on several devices."""

import json
import signal
from pathlib import Path

import jax
import numpy as np
import pytest

from ladder.extensions import load_parameters
from ladder.model import Ladder
from ladder.training import _vectorized_seeds
from tests.support import ROOT, TINY, finish, logged_metrics, needs_signals, start_python, wait_for


@pytest.fixture
def as_on_an_accelerator(monkeypatch):
    """The sizes of the batched calls."""
    sizes, run = [], _vectorized_seeds.VectorizedSeeds._run
    monkeypatch.setattr("ladder.runs._grid._batches", lambda device: True)
    monkeypatch.setattr("ladder.devices.Placement.branches_freely", False)
    monkeypatch.setattr(_vectorized_seeds, "_SMALL_BYTES", 10**5)
    monkeypatch.setattr(
        _vectorized_seeds.VectorizedSeeds,
        "_run",
        lambda c, turns: sizes.append(len(turns)) or run(c, turns),
    )
    return sizes


def hashes(results):
    return [result["parameters_sha256"] for result in results]


def test_on_a_cpu_each_seed_has_the_bits_and_the_log_that_it_has_alone(ladder):
    words = "train", *TINY, "--device", "cpu"
    together = ladder.json(*words, "--seed", 1, 2, 3, "--run-dir", "grid")
    assert "[seed=2] Test error" in ladder.err
    assert together[1] == ladder.json(*words, "--seed", 2, "--run-dir", "two") | {
        "run_dir": str(Path("grid/seed=2"))
    }
    assert logged_metrics(Path("two")) == logged_metrics(Path("grid/seed=2"))
    text = Path("grid/seed=2/log.txt").read_text()
    assert (
        text.count("Test error") == 1 and "seed=1" not in text and len(set(hashes(together))) == 3
    )


def test_batched_seeds_follow_single_runs_and_resume_exactly(ladder, as_on_an_accelerator):
    words = "train", *TINY, "--lr", 0.002, "--pseudo-labels", 1, "--seed", 1, 2, 3
    straight = ladder.json(*words, "--run-dir", "straight")
    assert set(as_on_an_accelerator) == {3}
    ladder(*words[:-3], 2, "--run-dir", "two")
    for name, alone in load_parameters("two").items():
        np.testing.assert_allclose(load_parameters("straight/seed=2")[name], alone, atol=2e-5)

    ladder(*words, "--run-dir", "grid", "--max-iterations", 3)
    ladder("resume", "grid/seed=3", "grid/seed=1", "grid/seed=2", "--max-iterations", 6)
    assert hashes(ladder.json("resume", "grid")) == hashes(straight)


def test_a_seed_that_diverges_stops_no_other(ladder, as_on_an_accelerator, monkeypatch):
    words = "train", *TINY, "--lr", 0.002, "--pseudo-labels", 1, "--seed", 1, 2, 3
    sound, init = ladder.json(*words), Ladder.init

    def wild_for_seed_2(model, seed):
        params, state = init(model, seed)
        return params | {"f_1_c": params["f_1_c"] * (np.nan if seed == 2 else 1)}, state

    monkeypatch.setattr(Ladder, "init", wild_for_seed_2)
    results = ladder.json(*words, status=3)
    assert [result["status"] for result in results] == ["finished", "diverged", "finished"]
    assert hashes(results)[::2] == hashes(sound)[::2]


def test_a_grid_spreads_over_the_devices(ladder, monkeypatch):
    monkeypatch.setattr("ladder.devices._choice.default_devices", lambda: jax.devices("cpu"))
    results = ladder.json("train", *TINY, "--seed", 1, 2, 3, 4, "--device", "all")
    assert sorted(result["device"] for result in results) == ["cpu:0", "cpu:0", "cpu:1", "cpu:1"]


@needs_signals
def test_a_signal_saves_every_seed_under_way_and_begins_no_more(ladder):
    words = "--seed", 1, 2, 3, 4, "--together", 2, "--num-epochs", 10**6, "--run-dir", "grid"
    child = start_python(ROOT / "run.py", "train", *TINY, *words, "--json")
    try:
        wait_for(lambda: len(list(Path().glob("grid/*/checkpoints/best.h5"))) == 2, child)
    finally:
        child.terminate()
    results = list(map(json.loads, finish(child, 128 + signal.SIGTERM)[0].splitlines()))
    assert [result["status"] for result in results] == ["interrupted"] * 2
    for result in results:
        assert list(Path(result["run_dir"]).glob(f"checkpoints/*0{result['iterations']}.h5"))
