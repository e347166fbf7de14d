"""A 1-D convolution that tells slow waves from fast ones, with validation and shape assertions."""

import jax
import numpy as np
import optax

from ladder import GradientDescent, MainLoop
from ladder.data import ArrayDataset, DataStream, SequentialScheme, ShuffledScheme
from ladder.extensions import DataStreamMonitoring, FinishAfter, Printing, ShapeAssertions

rng = np.random.default_rng(0)
y = rng.integers(2, size=600)
phases = np.arange(64) * (0.3 + 0.6 * y[:, None]) + rng.uniform(0, 7, (600, 1))
x = (np.sin(phases) + rng.normal(0, 0.5, phases.shape))[:, None]  # float64: cast on the way in.
dataset = ArrayDataset({"x": x, "y": y})


def layers(params, state, batch):
    h = jax.nn.relu(jax.lax.conv(batch["x"], params["kernel"], (1,), "VALID"))
    yield "convolution", h
    yield "logits", h.mean(-1) @ params["output"]


def loss(params, state, batch, key):
    logits = dict(layers(params, state, batch))["logits"]
    return optax.softmax_cross_entropy_with_integer_labels(logits, batch["y"]).mean(), (state, {})


def metrics(params, state, batch):
    return {"error": dict(layers(params, state, batch))["logits"].argmax(-1) != batch["y"]}


params = {"kernel": rng.normal(size=(8, 1, 9)) / 3, "output": np.zeros((8, 2))}
loop = MainLoop(
    GradientDescent(loss, params, optax.adam(0.03)),
    DataStream(dataset, ShuffledScheme(50), rows=slice(500)),
    [
        ShapeAssertions(layers, {"convolution": (8, 56), "logits": (2,)}),
        DataStreamMonitoring(
            metrics, DataStream(dataset, SequentialScheme(50), rows=slice(500, 600))
        ),
        Printing(),
        FinishAfter(after_n_epochs=5),
    ],
)
loop.run()
print(f"validation error: {loop.log.latest('valid_error'):.3f}")
