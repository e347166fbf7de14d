import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error

from ladder.extensions import DataStreamMonitoring, FinishAfter
from ladder.training import DatasetEvaluator
from tests.support import descent, noisy_loss, regression, run_loop, shuffled


@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_every_row_counts_once(batch_size):
    def metrics(params, state, batch):
        return {"mean": batch["y"].mean(), "by_row": batch["y"]}

    result = DatasetEvaluator(metrics, shuffled(batch_size=batch_size)).evaluate({})
    assert result == pytest.approx(dict.fromkeys(result, regression()["y"].mean()), abs=1e-6)


def test_losses_and_metrics_may_mix_numpy_python_and_other_devices():
    elsewhere = jax.device_put(jnp.ones(3), jax.devices("cpu")[1])

    def loss(params, state, batch, key):
        cost, (state, _) = noisy_loss(
            {"w": params["w"] * elsewhere * np.ones(3)}, state, batch, key
        )
        return cost, (state, {"python": 2, "numpy": np.float64(3), "device": elsewhere[0]})

    def traced(params, state, batch):
        return {"traced": (params["w"] * 0 + elsewhere + np.ones(3)).sum(), "python": 1.5}

    def on_host(params, state, batch):
        prediction = batch["x"] @ (params["w"] * elsewhere)
        return {"mae": mean_absolute_error(batch["y"], prediction), "device": elsewhere.sum()}

    monitors = [DataStreamMonitoring(metrics, shuffled()) for metrics in (traced, on_host)]
    loop = run_loop(*monitors, FinishAfter(after_n_epochs=1), algorithm=descent(loss))
    data = regression()
    mae = np.abs(data["x"] @ np.asarray(loop.algorithm.params["w"]) - data["y"]).mean()
    expected = {"valid_traced": 6, "valid_python": 1.5, "valid_mae": mae, "valid_device": 3}
    assert loop.log[5] == pytest.approx(expected, rel=1e-3)
