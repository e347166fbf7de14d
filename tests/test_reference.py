"""Costs, probabilities and gradients against those recorded from the original program."""

import json
import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from ladder.cli._flags import runs_from
from ladder.cli._main import build_parser
from ladder.data._whitening import ImagePreprocessing
from ladder.devices._placement import Placement
from ladder.experiment._config import Config
from ladder.experiment._network import architecture_for
from ladder.experiment._optimizer import original_adam
from ladder.model._costs import cross_entropy, ladder_costs
from ladder.model._layout import channels_last
from ladder.model._parameters import initial_parameters

FOLDER = Path(os.environ.get("LADDER_REFERENCE_DIR", Path(__file__).with_name("reference")))
CASES = sorted([*FOLDER.glob("case_*.npz"), *FOLDER.glob("substituted_*.npz")])


def each(paths):
    return pytest.mark.parametrize("path", sorted(paths), ids=lambda path: path.stem)


def read(path):
    with np.load(path) as file:
        return dict(file)


def assert_close(actual, expected, name):
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5, err_msg=name)


def network_of(case):
    args = build_parser().parse_args(["train", *json.loads(str(case["flags"]))])
    shape = tuple(case["shape/0"].tolist())
    return architecture_for(Config(**runs_from(args)[0]), shape, None)


def stacked(network, case, prefix):
    """The recorded arrays, with each combinator's vectors as the rows of one matrix."""
    arrays = {k.removeprefix(prefix): v for k, v in case.items() if k.startswith(prefix)}
    for index, level in enumerate(network.levels):
        names = (
            [f"g_{index}_{name}" for name in level.combinator.initial] if level.combinator else []
        )
        if any(name in arrays for name in names):
            arrays[f"g_{index}_combinator"] = np.stack([arrays.pop(name) for name in names])
    return arrays


def recorded_noise(case):
    labeled = len(case["y"])

    def half(rows):
        return lambda level, shape: channels_last(jnp.asarray(case[f"noise/{level}"][rows]))

    return half(slice(labeled)), half(slice(labeled, None))


def check_case(case, device=None):
    network = network_of(case)
    for index, level in enumerate(network.levels):
        assert level.shape == tuple(case[f"shape/{index}"])
    params, gradients = stacked(network, case, "param/"), stacked(network, case, "grad/")
    trained = initial_parameters(network, 0)
    assert {k: v.shape for k, v in trained.items()} == {k: v.shape for k, v in gradients.items()}

    @jax.jit
    def evaluate(params, batch):
        def as_training_does(some):
            return ladder_costs(network, some, batch, recorded_noise(case)).total

        total, gradient = jax.value_and_grad(as_training_does)({k: params[k] for k in trained})
        costs = ladder_costs(network, params, batch, recorded_noise(case), everything=True)
        logits = costs.passes["clean labelled"].logits
        return gradient, {
            "cost/total": total,
            "cost/class_corrupted": costs.classification,
            "cost/class_clean": cross_entropy(logits, batch["y"]).mean(),
            "probs_clean": jax.nn.softmax(logits),
            **{f"cost/denoise/{index}": cost for index, cost in costs.denoising.items()},
        }

    batch = {name: case[name] for name in ("x_labeled", "y", "x_unlabeled")}
    with jax.default_matmul_precision("highest"):
        gradient, outputs = evaluate(*Placement(device).put((params, batch)))
    assert set(outputs) == {name for name in case if name.startswith(("cost/", "probs_"))}
    for name, value in outputs.items():
        assert_close(value, case[name], name)
    for name, value in gradient.items():
        assert_close(value, gradients[name], name)


def test_there_are_cases():
    assert CASES, f"{FOLDER} holds no case_*.npz"


@each(CASES)
def test_case(path):
    check_case(read(path))


@pytest.mark.gpu
@each(CASES)
def test_case_on_a_gpu(path):
    check_case(read(path), "gpu")


@each(FOLDER.glob("prep_*.npz"))
def test_preprocessing(path):
    case = read(path)
    size = case["x"][0].size if "x_fit" in case else 0
    fitted = ImagePreprocessing.fit(
        case.get("x_fit", case["x"]), contrast_norm=float(case.get("scale", 0)), whiten_zca=size
    )
    np.testing.assert_allclose(fitted.apply(case["x"]), case["out"], atol=1e-4, rtol=1e-4)


@each(FOLDER.glob("adam_*.npz"))
def test_adam(path):
    case = read(path)
    adam = original_adam(lambda updates: float(case["lr"]))
    params = jnp.asarray(case["param0"], jnp.float32)
    state = adam.init(params)
    for gradient, expected in zip(case["grads"], case["params"], strict=True):
        changes, state = adam.update(jnp.asarray(gradient, jnp.float32), state)
        params = optax.apply_updates(params, changes)
        np.testing.assert_allclose(params, expected, rtol=0, atol=1e-6)
