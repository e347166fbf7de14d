"""The paper's presets, and the result folders of the original program."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest

from experiments.paper_presets import PAPER_PRESETS, write_random_images
from ladder.cli._flags import runs_from
from ladder.cli._main import build_parser
from ladder.config import Config, expand, read_preset
from ladder.datasets import named_shape
from ladder.datasets._named import load_named
from ladder.learners import checked_ladder
from ladder.runs import open_model
from tests.support import SHARED, needs_shared


def test_describe_shows_pooling_that_rounds_up(ladder):
    shapes = [
        layer["shape"] for layer in ladder.json("describe", "--preset", "cifar_4k_gamma")["layers"]
    ]
    assert shapes[0] == [3, 32, 32]
    assert shapes[7:10] == [[192, 15, 15], [192, 8, 8], [192, 6, 6]]


def test_describe_counts_parameters_of_a_signal_model(ladder):
    words = "--encoder-layers", "convv:4:3:2-fc:5", "--input-shape", "2,11"
    layers = ladder.json("describe", *words)["layers"]
    assert [(x["shape"], x["parameters"]) for x in layers] == [
        ([2, 11], 0),
        ([4, 5], 28),
        ([5], 110),
    ]


def test_all_18_are_listed(ladder):
    assert len(PAPER_PRESETS) == 18
    assert set(PAPER_PRESETS) < set(ladder.json("presets")["presets"])


@pytest.mark.parametrize("name", PAPER_PRESETS)
def test_each_preset_yields_a_cost(name):
    """`experiments/paper_presets.py` trains them all; here they are traced, which takes no time."""
    config = Config.of(expand(read_preset(name))[0])
    shape, classes = named_shape(config.rows.dataset)
    model = checked_ladder(config, shape, classes)
    x = np.zeros((2, *shape), np.float32)
    batch = {"x_labeled": x, "y": np.arange(2), "x_unlabeled": x}
    _, (_, costs) = jax.eval_shape(model.loss, *model.init(0), batch, jax.random.key(0))
    levels = [index for index, cost in enumerate(config.network.denoising_cost_x) if cost]
    assert set(costs) == {"class_cost", *(f"denoising_cost_{index}" for index in levels)}


def test_the_cifar_recipe_trains_and_evaluate_applies_the_same_whitening(ladder, monkeypatch):
    monkeypatch.setenv("LADDER_DATA_PATH", ".")
    write_random_images("cifar10", Path(), rows=40)
    small = "--encoder-layers", "maxpool:4:4-convv:10:3:2:1-globalmeanpool:0", "--batch-size", 10
    gamma = "--decoder-spec", "0-0-0-gauss", "--denoising-cost-x", "0,0,0,4", "--num-epochs", 1
    rows = "--labeled-samples", 10, "--unlabeled-samples", 30, "--valid-batch-size", 10
    result = ladder.json("train", "--preset", "cifar_4k_gamma", *small, *gamma, *rows)
    assert (
        ladder.json("evaluate", result["run_dir"])["error_percent"] == result["test_error_percent"]
    )
    whitening = open_model(Path(result["run_dir"])).whitening
    assert (whitening.contrast_norm, whitening.matrix.shape) == (55, (3072, 3072))
    training_rows = np.random.RandomState(1).permutation(40)[:30]
    assert abs(whitening.apply(load_named("cifar10").train_x[training_rows]).mean(0)).max() < 1e-3


@needs_shared
def test_the_presets_are_the_paper_s_command_lines():
    for name, flags in json.loads((SHARED / "paper-experiments.json").read_text()).items():
        words = [word for pair in flags.items() for word in pair]
        args = build_parser().parse_args(["train", *words, "--", name])
        assert (args.name, runs_from(args)) == (name, expand(read_preset(name)))


@needs_shared
def test_the_original_s_folders_evaluate_to_their_recorded_error(ladder, monkeypatch):
    monkeypatch.setenv("LADDER_DATA_PATH", ".")
    ladder("data", "prepare", "mnist", "--from", SHARED / "datasets" / "mnist")
    folders = sorted((SHARED / "reference" / "runs").iterdir())
    assert folders
    for folder in folders:
        expected = json.loads((folder / "expected.json").read_text())["test_error_percent"]
        assert ladder.json("evaluate", folder)["error_percent"] == pytest.approx(expected, abs=0.03)
