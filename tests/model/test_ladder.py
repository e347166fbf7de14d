"""The public `Ladder`, as a researcher uses it."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.datasets import load_digits

from ladder import BadInput, GradientDescent, Ladder, MainLoop
from ladder.data import SemiSupervisedStream
from ladder.extensions import Checkpoint, FinishAfter, TrainingDataMonitoring, load_parameters
from ladder.methods import PseudoLabels
from ladder.model import Block, Cost, CostTerm
from ladder.training import named_leaves
from tests.support import assert_same_state

KEY = jax.random.key(0)


def digits(labels=100):
    x, truth = load_digits(return_X_y=True)
    return x / 16, np.where(np.arange(len(x)) < labels, truth, -1), truth


def trained(model, x, y, *extensions, rate=2e-3):
    params, state = model.init(KEY)
    algorithm = GradientDescent(model.loss, params, optax.adam(rate), state=state)
    loop = MainLoop(algorithm, SemiSupervisedStream(x, y, batch_size=100, seed=0), extensions)
    loop.run()
    return loop


def error(model, loop, x, truth):
    answers = model.predict_proba(loop.algorithm.params, loop.algorithm.state, x)
    return float((answers.argmax(1) != truth).mean())


def test_it_learns_digits_from_100_labels():
    x, _, truth = digits()
    y = np.full_like(truth, -1)
    chosen = np.random.RandomState(0).permutation(len(x))[:100]
    y[chosen] = truth[chosen]
    model = Ladder(
        input_shape=(64,), layers="128-64-10", noise=0.3, denoising_costs=(100, 1, 0.1, 0.1)
    )
    loop = trained(model, x, y, FinishAfter(after_n_epochs=60))
    assert error(model, loop, x[y < 0], truth[y < 0]) < 0.12
    predict = partial(model.predict_proba, loop.algorithm.params, loop.algorithm.state)
    np.testing.assert_allclose(predict(x[5:6]), predict(x)[5:6], atol=1e-3)


def test_one_label_for_each_of_two_classes_is_enough():
    truth = np.arange(300) % 2
    x = np.random.RandomState(0).randn(300, 8) + 4 * truth[:, None]
    model = Ladder((8,), "16-2", denoising_costs=(1, 0.1, 0.1))
    y = np.where(np.arange(300) < 2, truth, -1)
    assert error(model, trained(model, x, y, FinishAfter(after_n_epochs=50)), x, truth) < 0.1


def test_the_activations_are_those_that_the_costs_compare():
    x = np.random.RandomState(0).rand(400, 2, 4, 4)
    model = Ladder(
        (2, 4, 4), "convv:3:2:1-5-3", noise=(0.5, 0.2, 0, 0), denoising_costs=(0, 2, 3, 0)
    )
    params, state = model.init(KEY)
    params = jax.tree.map(lambda p: p + 0.1, params)
    batch = {"x_labeled": x[:6], "y": np.arange(6) % 3, "x_unlabeled": x}
    total, (_, costs) = jax.jit(model.loss)(params, state, batch, KEY)
    costs = jax.tree.map(float, costs)
    levels = jax.jit(model.activations)(params, x, KEY)
    np.testing.assert_allclose(levels[0].clean, x, rtol=1e-6)
    assert [float((z.corrupted - z.clean).std()) for z in levels[:1]] == pytest.approx([0.5], 0.03)
    assert levels[0].denoised is None
    errors = [float(jnp.square(z.denoised - z.clean).mean()) for z in levels[1:3]]
    assert errors == pytest.approx([costs["denoising_cost_1"], costs["denoising_cost_2"]], 1e-3)
    assert total == pytest.approx(costs["class_cost"] + 2 * errors[0] + 3 * errors[1], 1e-3)


class OwnDenoising(CostTerm):
    name = "own"

    def __call__(self, forward):
        pre, z = forward.clean_unlabeled.pre[1], forward.clean_unlabeled.z[1]
        return Cost(jnp.square((forward.denoised(1) - pre.mean(0)) / pre.std(0) - z).mean())


def test_a_term_can_rebuild_the_denoising_cost_from_the_decoder_s_output():
    model = Ladder((64,), "16-10", denoising_costs=(1, 1, 0), cost_terms=[OwnDenoising()])
    (x, y, _), (params, state) = digits(), model.init(KEY)
    params["g_1_combinator"] += 0.5  # It starts with an output of 0.
    batch = {"x_labeled": x[:50], "y": y[:50], "x_unlabeled": x[50:100]}
    _, (_, costs) = jax.jit(model.loss)(params, state, batch, KEY)
    assert float(costs["own"]) == pytest.approx(float(costs["denoising_cost_1"]), 1e-3)


class Decay(CostTerm):
    name = "decay"

    def initial_state(self):
        return {"draws": np.float32(0)}

    def __call__(self, forward):
        draws = forward.state["draws"] + jax.random.uniform(forward.key)
        size = jnp.square(forward.params["f_1_W"]).sum()
        return Cost(size, 10.0, {"at": forward.step}, {"draws": draws})


def test_a_term_of_one_s_own_is_minimised_logged_and_resumed(tmp_path):
    model, (x, y, _) = Ladder((64,), "10", cost_terms=[Decay()]), digits()
    straight = trained(model, x, y, TrainingDataMonitoring(), FinishAfter(after_n_epochs=2))
    first, second = straight.log
    assert second["train_decay"] < 0.8 * first["train_decay"] and first["train_at"] == 8.5
    assert first["train_cost"] == pytest.approx(
        first["train_class_cost"] + 10 * first["train_decay"]
    )
    assert 12 < straight.algorithm.state["draws"] < 24
    trained(model, x, y, Checkpoint(tmp_path), FinishAfter(after_n_batches=7))
    resumed = trained(model, x, y, Checkpoint(tmp_path, resume=True), FinishAfter(after_n_epochs=2))
    assert_same_state(resumed.algorithm, straight.algorithm)


def matrix(key, shape):
    return jax.random.normal(key, (shape[-1], 5))


@pytest.mark.parametrize(
    ("block", "shape"),
    [
        (Block(matrix, lambda w, h: h @ w), [5, 8, 8]),
        (Block(matrix, lambda w, h: (h @ w)[:, ::3, ::2]), [5, 3, 4]),
        (Block(matrix, lambda w, h: (h @ w).mean((1, 2))), [5]),
        (Block(lambda key, shape: None, lambda _, h: h[:, 1:], activated=False), [1, 7, 8]),
        (
            Block(
                lambda key, _: eqx.nn.Sequential(
                    [eqx.nn.Lambda(jnp.ravel), eqx.nn.MLP(64, 7, 9, 1, key=key)]
                )
            ),
            [7],
        ),
    ],
)
def test_any_block_gets_a_decoder_and_all_its_weights_train(block, shape, tmp_path):
    model, (x, y, _) = Ladder((1, 8, 8), [block, 10], denoising_costs=(1, 1, 1)), digits()
    assert model.describe()[1]["shape"] == shape
    trained(model, x.reshape(-1, 1, 8, 8), y, Checkpoint(tmp_path), FinishAfter(after_n_batches=9))
    start, end = named_leaves(model.init(KEY)[0]), load_parameters(tmp_path)
    assert start.keys() == end.keys() and "g_0_W" in start
    assert not [name for name in start if np.array_equal(start[name], end[name])]


def test_a_block_that_does_not_fit_is_named_at_once():
    with pytest.raises(BadInput, match=r"layer 2 \(Block\): it fails on examples of shape \(8,\)"):
        Ladder((4,), [8, Block(lambda key, shape: jnp.ones((3, 3)), lambda w, h: h @ w), 2])


def test_data_that_do_not_fit_are_refused():
    model, (x, y, _) = Ladder((64,), "9"), digits()
    with pytest.raises(BadInput, match=r"'y' leads to the id 9,.* 0 to 8"):
        trained(model, x, y, FinishAfter(after_n_batches=1))
    with pytest.raises(BadInput, match=r"x_labeled has shape \(100, 60\).*\(64,\)"):
        trained(model, x[:, :60], y)
    with pytest.raises(BadInput, match="needs the state that training left"):
        model.predict_proba(model.init(KEY)[0], None, x)


class Clashing(CostTerm):
    name = "clashing"

    def __call__(self, forward):
        return Cost(jnp.zeros(()), metrics={"class_cost": 7.0})


def loss_of(*terms, state=True):
    model, x = Ladder((4,), "5-3", cost_terms=terms), np.ones((6, 4))
    params, start = model.init(0)
    batch = {"x_labeled": x, "y": np.arange(6) % 3, "x_unlabeled": x}
    jax.eval_shape(model.loss, params, start if state else None, batch, KEY)


SMALL = Ladder((4,), "5-3")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Ladder((4,), "3", denoising_costs=(1, 1), decoder="0-gauss"), "Level 0 has a"),
        (lambda: Ladder((4,), "3", cost_terms=Clashing()), "must be a list"),
        (lambda: loss_of(Clashing()), "'class_cost', a name that is taken"),
        (lambda: loss_of(PseudoLabels([0.5, 0.5], 9)), "each of 3 classes"),
        (lambda: loss_of(state=False), "needs the state"),
        (lambda: SMALL.init(None), "A seed"),
        (lambda: jax.jit(SMALL.init)(KEY), "on the host"),
        (lambda: SMALL.activations(SMALL.init(0)[0], np.ones((1, 4)), 0), "two rows"),
        (
            lambda: SMALL.predict_proba(*Ladder((4,), "3").init(0), np.ones((1, 4))),
            "another network",
        ),
    ],
)
def test_a_likely_mistake_is_named(mistake, message):
    with pytest.raises(BadInput, match=message):
        mistake()
