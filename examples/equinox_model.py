"""An Equinox model. Its arrays are the parameters; the rest of it stays outside the step."""

import equinox as eqx
import jax
import numpy as np
import optax

from ladder import GradientDescent, MainLoop
from ladder.data import ArrayDataset, DataStream, ShuffledScheme
from ladder.extensions import Checkpoint, FinishAfter

x = np.random.default_rng(0).uniform(-2, 2, (512, 2))
y = np.sin(x[:, 0]) * x[:, 1]
params, static = eqx.partition(eqx.nn.MLP(2, "scalar", 32, 2, key=jax.random.key(0)), eqx.is_array)


def loss(params, state, batch, key):
    prediction = jax.vmap(eqx.combine(params, static))(batch["x"])
    return ((prediction - batch["y"]) ** 2).mean(), (state, {})


algorithm = GradientDescent(loss, params, optax.adam(0.01))
stream = DataStream(ArrayDataset({"x": x, "y": y}), ShuffledScheme(64))
extensions = [Checkpoint("runs/equinox", resume=True), FinishAfter(after_n_epochs=30)]
MainLoop(algorithm, stream, extensions).run()
model = eqx.combine(algorithm.params, static)
print(f"mean absolute error: {abs(jax.vmap(model)(x) - y).mean():.3f}")
