"""Steps of each method on a linear network, which `experiments/against_usb.py` repeats in USB."""

from pathlib import Path

import jax
import numpy as np

from ladder import methods
from ladder.model import Backbone, normal

RECORDED = Path(__file__).with_name("usb_values.json")
STEPS, CLASSES, MOMENTUM, WARM_UP, RADIUS = 6, 4, 0.7, 4, 0.8
#: The entries of the state that USB keeps too.
THRESHOLDS = ("confidence", "confidence_variance", "mean_answer", "label_shares")


def terms(strong):
    moving = {"momentum": MOMENTUM, "strong_augment": strong}
    return {
        "supervised": methods.Supervised(),
        "pi": methods.Pi(warm_up_steps=WARM_UP),
        "mean-teacher": methods.MeanTeacher(warm_up_steps=WARM_UP, decay=MOMENTUM),
        "vat": methods.VAT(warm_up_steps=WARM_UP, radius=RADIUS),
        "fixmatch": methods.FixMatch(threshold=0.7, strong_augment=strong),
        "freematch": methods.FreeMatch(fairness_weight=0.1, **moving),
        "softmatch": methods.SoftMatch(**moving),
    }


def steps():
    """The weights and the batch of each."""
    rng = np.random.RandomState(0)
    for _ in range(STEPS):
        weights, x, others = (np.float32(rng.randn(*s)) for s in [(6, 4), (5, 2, 3), (16, 2, 3)])
        yield weights, {"x_labeled": x, "y": rng.randint(CLASSES, size=5), "x_unlabeled": others}


def blur(x, key):
    return x + 0.4 * normal(key, 0, x.shape)


def linear(weights, state, x, key):
    return x.reshape(len(x), -1) @ weights, state


def ours(name, augment=blur, wrap=jax.jit):
    """For each step: the loss, its gradient, and any thresholds."""
    model = Backbone(linear, CLASSES, cost_terms=[terms(augment)[name]], augment=augment)
    step, (_, state) = (
        wrap(jax.value_and_grad(model.loss, has_aux=True)),
        model.init(next(steps())[0]),
    )
    for number, (weights, batch) in enumerate(steps()):
        (loss, (state, _)), gradient = step(weights, state, batch, jax.random.key(number))
        yield {"loss": loss, "gradient": gradient} | {k: state[k] for k in THRESHOLDS if k in state}
