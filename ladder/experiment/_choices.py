"""Settings for the user's own data, from its shape and size alone. No label's value is used."""

import math
from collections.abc import Mapping
from typing import Any

from ladder.data._examples import Examples

_STEPS = 2000


def choose_settings(given: Mapping[str, Any], examples: Examples) -> dict[str, Any]:
    """Values for the settings that `given` leaves unset."""
    classes, inputs = len(examples.codec.classes), math.prod(examples.codec.input_shape)
    rows = given.get("unlabeled_samples") or len(examples.labels)
    layers = given.get("encoder_layers") or ("256", "128", str(classes))
    epochs = max(1, min(300, round(_STEPS / math.ceil(rows / given.get("batch_size", 100)))))
    chosen = {
        "encoder_layers": layers,
        "decoder_spec": ("gauss",),
        "denoising_cost_x": (100.0, 10.0, *[0.1] * len(layers))[: len(layers) + 1],
        "lr": 0.004,
        "num_epochs": epochs,
        "folds": 5 if inputs < 1000 else 2,
        "valid_set_size": 0,
    }
    return {name: value for name, value in chosen.items() if name not in given}
