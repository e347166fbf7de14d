"""The smallest whole program. Kill it and run it again: it carries on from its checkpoint."""

import jax.numpy as jnp
import numpy as np
import optax

from ladder import Extension, GradientDescent, MainLoop
from ladder.data import ArrayDataset, DataStream, ShuffledScheme
from ladder.extensions import Checkpoint, FinishAfter, NanGuard, ProgressBar, SaveOnError

x = np.random.default_rng(0).normal(size=(10_000, 8))
y = x @ np.arange(8.0)


def loss(params, state, batch, key):
    error = batch["x"] @ params["w"] - batch["y"]
    return (error**2).mean(), (state, {"mae": abs(error).mean()})


class Report(Extension):
    def after_epoch(self, loop):
        print(loop.iterations_done, loop.epochs_done)


algorithm = GradientDescent(loss, {"w": jnp.zeros(8)}, optax.adam(1e-2), state=None, seed=0)
stream = DataStream(ArrayDataset({"x": x, "y": y}), ShuffledScheme(batch_size=32, seed=0))
extensions = [
    NanGuard(),
    Checkpoint("runs/mine", every_n_batches=100, resume=True),
    SaveOnError("runs/mine"),
    Report(),
    ProgressBar(),
    FinishAfter(after_n_epochs=20),
]
MainLoop(algorithm, stream, extensions).run()
print(algorithm.params["w"].tolist())
