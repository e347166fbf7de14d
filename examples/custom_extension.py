"""An extension with a trigger and a state of its own: it averages the parameters."""

import numpy as np
import optax

from ladder import GradientDescent, MainLoop, SimpleExtension
from ladder.data import ArrayDataset, DataStream, ShuffledScheme
from ladder.extensions import Checkpoint, FinishAfter


class Average(SimpleExtension):
    def __init__(self, **when):
        super().__init__(**when)
        self.mean, self.count = 0.0, 0

    def do(self, loop):
        loop.sync()  # Only steps that are known to be good should count.
        self.count += 1
        self.mean += (np.asarray(loop.algorithm.params) - self.mean) / self.count
        loop.log.current_row["averaged"] = self.count

    def state_dict(self):
        return {"mean": self.mean, "count": self.count}

    def load_state_dict(self, state):
        self.mean, self.count = state["mean"], state["count"]


def loss(w, state, batch, key):
    return ((batch["x"] @ w - batch["y"]) ** 2).mean(), (state, {})


rng = np.random.default_rng(0)
x = rng.normal(size=(1000, 4))
y = x.sum(1) + rng.normal(size=1000)
average = Average(every_n_batches=5)
MainLoop(
    GradientDescent(loss, np.zeros(4), optax.sgd(0.1)),
    DataStream(ArrayDataset({"x": x, "y": y}), ShuffledScheme(10)),
    [average, Checkpoint("runs/average", resume=True), FinishAfter(after_n_epochs=5)],
).run()
print(f"distance of the average from the truth: {np.linalg.norm(average.mean - 1):.3f}")
