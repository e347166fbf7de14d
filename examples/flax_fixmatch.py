"""FixMatch on a Flax network that has batch normalisation and dropout."""

import flax.linen as nn
import jax
import numpy as np
import optax
from sklearn.datasets import load_digits
from sklearn.utils import shuffle

from ladder import GradientDescent, MainLoop
from ladder.data import SemiSupervisedStream
from ladder.extensions import FinishAfter
from ladder.methods import FixMatch, Jitter
from ladder.model import Backbone

X, truth = shuffle(*load_digits(return_X_y=True), random_state=0)
X, y = X / 16, np.where(np.arange(len(truth)) < 100, truth, -1)


class Network(nn.Module):
    @nn.compact
    def __call__(self, x, training):
        x = nn.relu(nn.BatchNorm(not training)(nn.Dense(128)(x)))
        return nn.Dense(10)(nn.Dropout(0.2, deterministic=not training)(x))


def apply(weights, statistics, x, key):
    variables, training = {"params": weights, **statistics}, key is not None
    return Network().apply(variables, x, training, rngs=key, mutable=["batch_stats"])


variables = Network().init(jax.random.key(0), X[:2], False)
model = Backbone(apply, 10, cost_terms=[FixMatch()], augment=Jitter())
params, state = model.init(variables.pop("params"), variables)
algorithm = GradientDescent(model.loss, params, optax.adam(5e-3), state)
MainLoop(algorithm, SemiSupervisedStream(X, y), [FinishAfter(after_n_epochs=30)]).run()

predicted = model.outputs(algorithm.params, algorithm.state, X[100:]).argmax(1)
print(f"error on the unlabelled rows: {(predicted != truth[100:]).mean():.3f}")
