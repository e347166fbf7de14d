"""A layer and a combinator of your own. Run this file, or name it to any command:

ladder train --plugin examples/custom_ladder.py --dataset digits --labeled-samples 50 \
    --encoder-layers meanpool:2-64-10 --decoder-spec gated --denoising-cost-x 100,1,0.1,0.1
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from ladder import BadInput
from ladder.model import Combinator, Layer, register_combinator, register_layer


@dataclass(frozen=True)
class MeanPool(Layer):
    size: int

    activated = False

    def output_shape(self, below):
        if len(below) != 3 or below[1] % self.size or below[2] % self.size:
            raise BadInput(f"it needs an image whose sides divide by {self.size}, not {below}.")
        return below[0], below[1] // self.size, below[2] // self.size

    def encode(self, weights, h):
        rows, height, _, channels = h.shape
        return h.reshape(rows, height // self.size, self.size, -1, self.size, channels).mean((2, 4))

    def decode(self, weights, estimate, below):
        return jnp.repeat(jnp.repeat(estimate, self.size, 1), self.size, 2)


def gated(p, z, u):
    gate = jax.nn.sigmoid(p["gate"])
    return gate * z + (1 - gate) * (p["scale"] * u + p["shift"])


register_layer("meanpool", MeanPool)
register_combinator("gated", Combinator(gated, {"gate": 0.0, "scale": 1.0, "shift": 0.0}))

if __name__ == "__main__":
    from sklearn.datasets import load_digits

    from ladder import LadderClassifier

    images, y = load_digits(return_X_y=True)
    few_labels = y.copy()
    few_labels[200:] = -1
    config = {
        "input_shape": "1,8,8",
        "encoder_layers": "meanpool:2-64-10",
        "decoder_spec": "gated",
        "denoising_cost_x": "100,1,0.1,0.1",
        "folds": 0,
    }
    model = LadderClassifier(max_epochs=10, config=config, random_state=0).fit(images, few_labels)
    print(f"error on the unlabelled rows: {1 - model.score(images[200:], y[200:]):.3f}")
