"""A ladder over blocks of your own, in Equinox and in plain JAX. Neither needs a decoder."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.datasets import load_digits
from sklearn.utils import shuffle

from ladder import GradientDescent, Ladder, MainLoop
from ladder.data import SemiSupervisedStream
from ladder.extensions import FinishAfter
from ladder.model import Block


class Attention(eqx.Module):
    """For one sequence, of shape (steps, channels)."""

    positions: jax.Array
    attend: eqx.nn.MultiheadAttention

    def __init__(self, key, shape):
        self.positions = jnp.zeros(shape)
        self.attend = eqx.nn.MultiheadAttention(2, shape[-1], key=key)

    def __call__(self, h):
        placed = h + self.positions
        return h + self.attend(placed, placed, placed)


def residual_weights(key, shape):
    inner, outer = jax.random.normal(key, (2, shape[-1], shape[-1])) / shape[-1] ** 0.5
    return {"inner": inner, "outer": 0.1 * outer}


def residual(weights, h):
    """For a whole batch."""
    return h + jax.nn.gelu(h @ weights["inner"]) @ weights["outer"]


X, truth = shuffle(*load_digits(return_X_y=True), random_state=0)
X = X.reshape(-1, 8, 8) / 16  # Eight channels, the rows of pixels, over eight steps.
y = np.where(np.arange(len(truth)) < 100, truth, -1)

layers = [Block(Attention), 64, Block(residual_weights, residual), 10]
model = Ladder((8, 8), layers, denoising_costs=(100, 1, 0.1, 0.1, 0.1))
params, state = model.init(jax.random.key(0))
algorithm = GradientDescent(model.loss, params, optax.adam(0.01), state=state)
MainLoop(algorithm, SemiSupervisedStream(X, y), [FinishAfter(after_n_epochs=12)]).run()

for level in jax.jit(model.activations)(algorithm.params, X[:200], jax.random.key(1)):
    before, after = (((z - level.clean) ** 2).mean() for z in (level.corrupted, level.denoised))
    print(
        f"level of shape {level.clean.shape[1:]}: squared error {before:.2f}, denoised {after:.2f}"
    )
predicted = model.predict_proba(algorithm.params, algorithm.state, X[100:]).argmax(1)
print(f"error on the unlabelled rows: {(predicted != truth[100:]).mean():.3f}")
