"""An LSTM over characters, with an embedding, padded batches and a growing batch size."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder import GradientDescent, MainLoop
from ladder.data import ArrayDataset, DataStream, Padding, ShuffledScheme
from ladder.extensions import FinishAfter, NanGuard, Printing, TrainingDataMonitoring

rng = np.random.default_rng(0)
words = ["ladder", "rung", "noise", "label", "layer", "clean"]
lines = [" ".join(rng.choice(words, rng.integers(2, 5))) for _ in range(256)]
alphabet = sorted(set("".join(lines)))
tokens = [[alphabet.index(character) for character in line] for line in lines]

WIDTH = 32
params = {
    "embedding": rng.normal(size=(len(alphabet), WIDTH)),
    "gates": rng.normal(size=(2 * WIDTH, 4 * WIDTH)) / 8,
    "bias": np.zeros(4 * WIDTH),
    "output": np.zeros((WIDTH, len(alphabet))),
}


def loss(params, state, batch, key):
    def cell(carry, x):
        h, c = carry
        gates = jnp.concatenate([x, h], -1) @ params["gates"] + params["bias"]
        admit, forget, emit, news = jnp.split(gates, 4, -1)
        c = jax.nn.sigmoid(forget + 1) * c + jax.nn.sigmoid(admit) * jnp.tanh(news)
        h = jax.nn.sigmoid(emit) * jnp.tanh(c)
        return (h, c), h

    ids, mask = batch["tokens"].T, batch["tokens_mask"].T[1:]  # Time first.
    embedded = params["embedding"][ids[:-1]]
    start = jnp.zeros_like(embedded[0])
    _, hidden = jax.lax.scan(cell, (start, start), embedded)
    costs = optax.softmax_cross_entropy_with_integer_labels(hidden @ params["output"], ids[1:])
    return (costs * mask).sum() / mask.sum(), (state, {})


scheme = ShuffledScheme(batch_size={0: 16, 3: 64}, seed=0)
stream = Padding(DataStream(ArrayDataset({"tokens": tokens}), scheme), multiple=32)
loop = MainLoop(
    GradientDescent(loss, params, optax.adam(0.01)),
    stream,
    [NanGuard(), TrainingDataMonitoring(), Printing(), FinishAfter(after_n_epochs=8)],
)
loop.run()
print(f"cost per character: {loop.log.latest('train_cost'):.3f}")
