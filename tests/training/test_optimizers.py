"""Optimisers that need more than a gradient."""

import jax
import numpy as np
import optax
import pytest
from optax import contrib

from ladder import BadInput, GradientDescent
from ladder.extensions import Checkpoint, DataStreamMonitoring, FinishAfter, Load, load_parameters
from ladder.model import Ladder
from tests.support import assert_same_state, regression, run_loop, shuffled

OPTIMIZERS = {
    "lbfgs": optax.lbfgs(),
    "backtracking": optax.chain(optax.sgd(1), optax.scale_by_backtracking_linesearch(20)),
    "plateau": optax.chain(optax.adam(0.3), contrib.reduce_on_plateau(0.5, patience=20)),
    "polyak": optax.polyak_sgd(),
    "momo": contrib.momo(),
    "sophia": contrib.sophia(optax.linear_schedule(0.1, 0, 200), b1=0.5, weight_decay=0),
    "accumulated": optax.MultiSteps(optax.adam(0.3), 2),
    "noisy": optax.noisy_sgd(0.1, 1e-4, key=0),
    "schedule-free": contrib.schedule_free_adamw(0.3),
}


def squared_error(params, state, batch, key):
    return ((batch["x"] @ params["w"] - batch["y"]) ** 2).mean(), (state, {})


def descend(optimizer, *extensions):
    algorithm = GradientDescent(squared_error, {"w": np.zeros(3)}, optimizer)
    return run_loop(*extensions, algorithm=algorithm, stream=shuffled(batch_size=20))


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_it_converges_and_resumes_exactly(name, tmp_path):
    end = FinishAfter(after_n_batches=200)
    straight = descend(OPTIMIZERS[name], end).algorithm
    np.testing.assert_allclose(straight.evaluation_params["w"], [1, -2, 3], atol=0.1)
    descend(OPTIMIZERS[name], Checkpoint(tmp_path), FinishAfter(after_n_batches=3))
    resumed = descend(OPTIMIZERS[name], Checkpoint(tmp_path, resume=True, after_training=True), end)
    assert_same_state(resumed.algorithm, straight)


def test_an_argument_that_the_step_lacks_is_refused_by_name_before_training():
    def update(gradient, state, params=None, *, hessian, **others):
        return gradient, state

    with pytest.raises(BadInput, match=r"cannot drive this optimiser.*'hessian'"):
        descend(optax.GradientTransformationExtraArgs(lambda params: (), update))


@pytest.mark.parametrize("wrap", [lambda o: o, lambda o: optax.chain(optax.clip(9), o)])
def test_a_schedule_free_optimiser_is_evaluated_where_it_should_be(wrap, tmp_path):
    plain, params = contrib.schedule_free_sgd(0.1), {"w": np.zeros(3, np.float32)}
    state = plain.init(params)
    for batch in shuffled(batch_size=20).get_epoch_iterator():
        gradient = jax.grad(lambda p, batch=batch: squared_error(p, None, batch, None)[0])(params)
        changes, state = plain.update(gradient, state, params)
        params = optax.apply_updates(params, changes)
    expected = np.asarray(contrib.schedule_free_eval_params(state, params)["w"])
    assert abs(expected - params["w"]).max() > 0.01

    watch = DataStreamMonitoring(lambda p, state, batch: {"w": p["w"][2]}, [regression()])
    loop = descend(wrap(plain), watch, Checkpoint(tmp_path), FinishAfter(after_n_epochs=1))
    assert loop.log.latest("valid_w") == pytest.approx(expected[2], abs=3e-3)
    np.testing.assert_allclose(load_parameters(tmp_path)["w"], expected, atol=3e-3)
    Load(tmp_path).into(fresh := GradientDescent(squared_error, params, wrap(plain)))
    np.testing.assert_allclose(fresh.evaluation_params["w"], expected, atol=3e-3)


def test_lookahead_works_as_optax_documents_it_and_says_how():
    optimizer, start = optax.lookahead(optax.sgd(0.2), 3, 0.5), {"w": np.zeros(3)}
    with pytest.raises(BadInput, match=r"optax\.LookaheadParams"):
        descend(optimizer)
    params = optax.LookaheadParams.init_synced(start)
    algorithm = GradientDescent(lambda p, *rest: squared_error(p.fast, *rest), params, optimizer)
    run_loop(FinishAfter(after_n_epochs=20), algorithm=algorithm)
    np.testing.assert_allclose(algorithm.params.slow["w"], [1, -2, 3], atol=0.01)


def test_one_that_needs_forward_mode_is_refused_for_a_ladder():
    model, x = Ladder((3,), "2"), np.ones((4, 3))
    params, state = model.init(0)
    algorithm = GradientDescent(model.loss, params, contrib.sophia(0.1), state)
    with pytest.raises(BadInput, match=r"sophia.*forward-mode"):
        algorithm.process_batch({"x_labeled": x, "y": np.arange(4) % 2})
