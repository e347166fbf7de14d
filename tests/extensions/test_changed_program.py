"""A checkpoint is refused to another loss or optimiser, and to nothing else."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from ladder import BadInput, GradientDescent, MainLoop
from ladder.extensions import Checkpoint, FinishAfter, SaveOnError, TrainingDataMonitoring
from tests.support import Altered, At, descent, fail, noisy_loss, regression, run_loop, shuffled


def train(folder, algorithm, steps=10, stream=None, **options):
    saving = Checkpoint(folder, resume=True, after_training=True, **options)
    return run_loop(saving, FinishAfter(after_n_batches=steps), algorithm=algorithm, stream=stream)


def edited(change):
    def loss(params, state, batch, key):
        cost, (state, metrics) = noisy_loss(params, state, batch, key)
        return change(cost, params["w"]), (state, metrics | {"another": cost})

    return descent(loss)


CHANGES = {
    "a penalty": lambda: edited(lambda cost, w: cost + 0.05 * (w**2).sum()),
    "a gradient": lambda: edited(lambda cost, w: (cost + jax.lax.stop_gradient(cost)) / 2),
    "the rate": lambda: descent(optimizer=optax.adam(0.101)),
    "a decay rate": lambda: descent(optimizer=optax.adam(0.1, b1=0.5)),
    "weight decay": lambda: descent(optimizer=optax.adamw(0.1, weight_decay=0.01)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_refused_even_to_a_finished_run(tmp_path, change):
    train(tmp_path, descent())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(BadInput, match=r"Another loss or optimiser.*check_program=False"):
        train(tmp_path, CHANGES[change]())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_change_that_is_meant_carries_on_and_is_then_guarded_in_its_turn(tmp_path):
    train(tmp_path, descent())
    assert train(tmp_path, CHANGES["the rate"](), 12, check_program=False).resumed
    assert train(tmp_path, CHANGES["the rate"](), 14).iterations_done == 14
    with pytest.raises(BadInput, match="Another loss"):
        train(tmp_path, descent(), 16)


def test_a_rewording_another_start_or_another_device_is_no_change(tmp_path, capsys):
    train(tmp_path, descent(), 500)  # It has converged.
    elsewhere = GradientDescent(noisy_loss, {"w": np.ones(3)}, optax.adam(0.1), {"mean": 0.0})
    for algorithm in (
        edited(lambda cost, w: jnp.sqrt(cost) ** 2),
        elsewhere,
        descent(device="cpu:1"),
        descent(device=jax.devices("cpu")),
    ):
        assert train(tmp_path, algorithm, 500).resumed
    assert "cannot be checked" not in capsys.readouterr().err


def test_another_release_may_round_more_but_not_change_the_loss(tmp_path, monkeypatch):
    train(tmp_path, descent())
    monkeypatch.setattr(jax, "__version__", "99")
    assert train(tmp_path, edited(lambda cost, w: 1.005 * cost)).resumed
    with pytest.raises(BadInput, match="Another loss"):
        train(tmp_path, edited(lambda cost, w: 1.1 * cost))


def test_what_cannot_be_compared_is_said_and_not_refused(tmp_path, capsys):
    train(tmp_path, descent(), stream=[regression(8)])
    assert train(tmp_path, descent(), stream=[regression(9)]).resumed
    assert "cannot be checked" in capsys.readouterr().err


def test_the_file_of_an_error_is_guarded_too(tmp_path):
    with pytest.raises(RuntimeError):
        run_loop(Checkpoint(tmp_path), SaveOnError(tmp_path), At(3, fail), stream=Altered(None))
    with pytest.raises(BadInput, match=r"error-000000003\.h5\. Another loss"):
        train(tmp_path, CHANGES["a penalty"](), stream=Altered(None))


def test_a_state_from_before_there_were_trials_opens():
    state = run_loop(TrainingDataMonitoring(), FinishAfter(after_n_epochs=1)).state_dict()
    del state["trial"], state["log"]["status"], state["algorithm"]["precision"]
    (loop := MainLoop(descent(), shuffled())).load_state_dict(state)
    assert loop.log.status == {} and loop.log.latest("train_cost") > 0
