"""The options that go beyond the original program."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest

from ladder import LadderClassifier
from ladder.extensions import load_parameters
from ladder.learners import Inference
from ladder.learners._optimizer import keep_unit_norm
from ladder.methods import GuessedLabels, PseudoLabels
from ladder.methods import _pseudo_labels as pseudo
from ladder.migrations import load_model
from ladder.model import Ladder, incoming_axes
from tests.support import ROOT, TINY, plan_of, trainer_of

ALL = "--unit-norm", "--pseudo-labels", 1, "--warp", 0.3, "--weights", "average"


def built(layers, **arguments):
    model = Ladder((2, 5, 5), layers, **arguments)
    return model, *model.init(0)


@pytest.mark.parametrize("stacked", [(), (2,)], ids=["one network", "folds"])
def test_unit_norm_rescales_each_unit_and_nothing_else(stacked):
    model, params, _ = built("convv:4:3:1-3", denoising_costs=(1, 1, 1))
    params = {name: np.broadcast_to(3 * p, (*stacked, *p.shape)) for name, p in params.items()}
    optimizer = keep_unit_norm(incoming_axes(model.architecture))
    still = jax.tree.map(np.zeros_like, params)
    changes, _ = jax.jit(optimizer.update)(still, optimizer.init(params), params)
    incoming = {"f_1_W": (-3, -2, -1), "g_0_W": (-3, -2, -1), "f_2_W": -2, "g_1_W": -2}
    for name, before in params.items():
        length = np.sqrt((before**2).sum(incoming[name], keepdims=True)) if name in incoming else 1
        np.testing.assert_allclose(before + changes[name], before / length, atol=1e-6)


def test_only_confident_answers_become_labels():
    answers = np.array([[0.95, 0.05], [0.6, 0.4], [0.01, 0.99], [0.5, 0.5]])
    cost, share = pseudo.pseudo_label_cost(np.log(np.tile([0.2, 0.8], (4, 1))), answers)
    assert (cost, share) == pytest.approx((-np.log(0.2 * 0.8) / 4, 0.5))


def test_balancing_favours_the_class_that_is_predicted_too_rarely():
    found = pseudo.balanced(np.array([[0.6, 0.4]]), np.array([0.75, 0.25]), np.array([0.5, 0.5]))
    np.testing.assert_allclose(found, [[1 / 3, 2 / 3]], atol=1e-4)


def test_pseudo_labels_join_gradually_and_need_no_decoder():
    model, params, start = built("3", cost_terms=[PseudoLabels([1 / 3] * 3, 1000, weight=2)])
    x = np.random.RandomState(0).rand(20, 2, 5, 5).astype(np.float32)
    batch = {"x_labeled": x, "y": np.arange(20) % 3, "x_unlabeled": x}
    params["f_1_c"] *= 5
    loss = jax.jit(model.loss)
    for step, weight in ((0, 0), (175, 1), (900, 2)):
        total, (state, metrics) = loss(params, start | {"step": step}, batch, jax.random.key(0))
        assert metrics["pseudo_label_cost"] > 0.01
        assert total == pytest.approx(metrics["class_cost"] + weight * metrics["pseudo_label_cost"])
    assert np.ptp(state["predicted_shares"]) > 0


def test_a_run_with_all_of_them_resumes_exactly_and_stores_the_average(ladder):
    straight = ladder.json(
        "train",
        *TINY,
        *ALL,
        "--run-dir",
        "straight",
        "--checkpoint-every",
        1,
        "--keep-checkpoints",
        20,
    )
    ladder("train", *TINY, *ALL, "--run-dir", "paused", "--max-iterations", 5)
    assert ladder.json("resume", "paused") == straight | {"run_dir": "paused"}
    assert straight["weights"] == "average"

    steps = sorted(Path("straight/checkpoints").glob("iteration-*.h5"))
    average = 0
    for step, path in enumerate(steps[:-1], 1):
        average += 20 / (20 + step) * (load_parameters(path)["f_1_W"] - average)
    stored = load_model(Path("paused/model.h5")).network.params["f_1_W"]
    np.testing.assert_allclose(stored, average, atol=1e-5)

    ladder("train", *TINY, "--init-from", "straight", "--max-iterations", 1)


def test_they_work_with_folds_and_the_amlp_decoder(ladder):
    words = "--folds", 2, "--decoder-spec", "0-amlp", "--num-epochs", 10
    assert ladder.json("train", *TINY, *ALL, *words)["test_error_percent"] < 50


def test_distortions_need_images(ladder):
    words = "--encoder-layers", 3, "--input-shape", 12, "--shift", 1
    assert "need images" in ladder("describe", *words, status=2)


@pytest.mark.parametrize(("weight", "rows"), [(0, 20), (1, 64)])
def test_pseudo_labels_bring_the_statistics_of_all_rows(weight, rows):
    x = np.random.RandomState(0).randn(64, 4)
    few = np.where(np.arange(64) < 20, np.arange(64) % 2, -1)
    settings = {"folds": 0, "learners": "ladder", "batch_size": 64, "pseudo_labels": weight}
    model = LadderClassifier((), max_epochs=1, config=settings).fit(x, few)._model
    member = model.network
    sums = model.preprocessor.transform(x[:rows]) @ member.params["f_1_W"]
    np.testing.assert_allclose(member.statistics["mean_1"], sums.mean(0), atol=1e-5)


def test_rows_without_a_propagated_label_cost_nothing():
    term = GuessedLabels("propagated_label_cost", "propagated", 20)
    model, params, state = built("3", noise=0, cost_terms=[term])
    x, y = np.random.RandomState(0).rand(10, 2, 5, 5).astype(np.float32), np.arange(10) % 3
    batch = {
        "x_labeled": x,
        "y": y,
        "x_unlabeled": np.vstack([x, x]),
        "row_unlabeled": np.arange(20),
    }
    state["propagated"] = np.concatenate([y, np.full(10, -1)])
    total, (_, metrics) = jax.jit(model.loss)(params, state, batch, jax.random.key(0))
    np.testing.assert_allclose(total, 1.5 * metrics["class_cost"], rtol=1e-5)


def test_propagation_resumes_exactly_without_repeating_a_round(ladder):
    words = "train", *TINY, "--propagation-rounds", 2
    straight = ladder.json(*words, "--run-dir", "straight")
    ladder(*words, "--run-dir", "paused", "--max-iterations", 2)
    ladder("resume", "paused", "--max-iterations", 4)
    ladder("resume", "paused", "--max-iterations", 6)
    assert ladder.json("resume", "paused") == straight | {"run_dir": "paused"}
    rounds = re.findall("Spreading the labels through the (.*)", Path("paused/log.txt").read_text())
    assert rounds == ["inputs.", "learnt features."]
    assert "--folds 0" in ladder(*words, "--folds", 2, status=2)


@pytest.mark.parametrize(
    ("layers", "views"),
    [
        ("convv:4:3:1-10", ["edges.", "edges and the learnt features."]),
        ("12-10", ["inputs.", "learnt features."]),
    ],
)
def test_propagation_uses_positions_only_if_the_network_does(ladder, layers, views):
    network = "--encoder-layers", layers, "--decoder-spec", 0, "--denoising-cost-x", 0
    words = "train", *TINY, *network, "--propagation-rounds", 2
    assert ladder.json(*words, "--run-dir", "run")["test_error_percent"] < 35
    log = Path("run/log.txt").read_text()
    assert re.findall("Spreading the labels through the (.*)", log) == views


def test_propagation_teaches_a_network_that_has_no_decoder(ladder):
    words = "train", "--preset", "digits_baseline", "--num-epochs", 30, "--seed", 101
    alone = ladder.json(*words)["test_error_percent"]
    assert ladder.json(*words, "--propagation-rounds", 2)["test_error_percent"] < 0.7 * alone


def test_a_whitened_ladder_predicts_from_the_features_as_they_were():
    given = {"data": ROOT / "data" / "sample_train.csv", "folds": 0, "learners": "ladder"}
    trainer, x, inference = trainer_of(given), plan_of(given).dataset.features, Inference(None, 100)
    assert not np.allclose(trainer.data.x, x, atol=0.1)
    (inner,) = trainer._measured(None, rough=False)["ladder"]
    expected = inner.predict(trainer.data.x, inference)
    np.testing.assert_allclose(trainer.network().predict(x, inference), expected, atol=1e-5)
