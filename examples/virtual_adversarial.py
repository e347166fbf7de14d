"""A new semi-supervised method as a cost term: virtual adversarial training (Miyato et al. 2018).

The answer for an unlabelled row should survive the small change of input that hurts it most.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.datasets import load_digits
from sklearn.utils import shuffle

from ladder import GradientDescent, Ladder, MainLoop
from ladder.data import SemiSupervisedStream
from ladder.extensions import FinishAfter, Printing, TrainingDataMonitoring
from ladder.model import Cost, CostTerm


@dataclass(frozen=True)
class VirtualAdversarial(CostTerm):
    name = "adversarial_cost"

    radius: float
    weight: float = 1.0

    def __call__(self, forward):
        x, answers = forward.batch["x_unlabeled"], forward.answers

        def divergence(change):
            logits = forward.encode(x + change).logits
            return optax.kl_divergence(jax.nn.log_softmax(logits), answers).mean()

        def with_length(length, change):
            return length * change / (jnp.linalg.norm(change, axis=1, keepdims=True) + 1e-20)

        probe = with_length(0.01, jax.random.normal(forward.key, x.shape))
        worst = jax.lax.stop_gradient(with_length(self.radius, jax.grad(divergence)(probe)))
        return Cost(divergence(worst), self.weight)


X, truth = shuffle(*load_digits(return_X_y=True), random_state=0)
X, y = X / 16, np.where(np.arange(len(truth)) < 100, truth, -1)

model = Ladder((64,), "128-64-10", cost_terms=[VirtualAdversarial(radius=1.0)])
params, state = model.init(jax.random.key(0))
algorithm = GradientDescent(model.loss, params, optax.adam(5e-3), state=state)
extensions = [TrainingDataMonitoring(), Printing(latest_only=True, every_n_epochs=10)]
MainLoop(algorithm, SemiSupervisedStream(X, y), [*extensions, FinishAfter(after_n_epochs=30)]).run()

predicted = model.predict_proba(algorithm.params, algorithm.state, X[100:]).argmax(1)
print(f"error on the unlabelled rows: {(predicted != truth[100:]).mean():.3f}")
