import jax
import numpy as np
import pytest

from ladder import BadInput
from ladder.model._architecture import build_architecture
from ladder.model._costs import ladder_costs, noise_from
from ladder.model._decoder import decode
from ladder.model._layout import channels_first
from ladder.model._parameters import initial_parameters


def random_stack(rng):
    def word():
        filters, size, stride = rng.randint(1, 4), rng.randint(1, 6), rng.randint(1, 4)
        words = [f"convv:{filters}:{size}:{stride}", f"convf:{filters}:{size}:{stride}:1"]
        words += [f"maxpool:{stride}:{size}", f"maxpool:{size}:{size}", "globalmeanpool", "fc:3"]
        return str(rng.choice(words, p=[0.3, 0.25, 0.2, 0.15, 0.05, 0.05]))

    shape = (rng.randint(1, 3), *(2 * rng.randint(1, 10, rng.randint(1, 3)) + 1).tolist())
    return shape, [word() for _ in range(rng.randint(1, 5))]


def test_random_stacks_have_their_declared_shapes_or_are_refused():
    rng, built, refused = np.random.RandomState(0), 0, 0
    for _ in range(50):
        shape, layers = random_stack(rng)
        try:
            network = build_architecture(
                shape,
                encoder_layers=layers,
                decoder_spec=[str(rng.choice(["comparison_g3", "relu"]))],
                denoising_cost_x=[1] * (len(layers) + 1),
                f_local_noise_std=[0],
            )
        except BadInput as error:
            assert str(error).startswith("--encoder-layers, layer ")
            assert "larger than its input" in str(error) or "needs a signal" in str(error)
            refused += 1
            continue

        def real_shapes(params, x, network=network):
            batch = {"x_labeled": x, "y": np.zeros(2, int), "x_unlabeled": x}
            passes = ladder_costs(network, params, batch, noise_from(jax.random.key(0))).passes
            noisy = passes["corrupted unlabelled"]
            estimates = decode(network, params, noisy, network.costed)
            return [
                (channels_first(z), channels_first(estimates[i])) for i, z in enumerate(noisy.z)
            ]

        x = np.zeros((2, *shape), np.float32)
        outputs = jax.eval_shape(real_shapes, initial_parameters(network, 0), x)
        for level, (z, estimate) in zip(network.levels, outputs, strict=True):
            assert z.shape[1:] == estimate.shape[1:] == level.shape, (shape, layers)
        built += 1
    assert built > 25 and refused > 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder_layers": ["convv:4:3:1", "convv:4:4:1"]}, r"layer 2 .* size 4 .* \(4, 3, 3\)"),
        ({"encoder_layers": ["conv:4:3:1"]}, "Did you mean conv"),
        ({"encoder_layers": ["maxpool:2"]}, "maxpool:STRIDE:SIZE"),
        ({"encoder_layers": ["0"]}, "at least 1"),
        ({"decoder_spec": ["relu0"]}, "needs the signal from above"),
        ({"decoder_spec": ["sigmoid", "0"]}, "needs the signal from above"),
        ({"decoder_spec": ["gaus"]}, "Did you mean gauss"),
        ({"act": ["relu"] * 3}, "--act has 3 entries but needs 2"),
        ({"denoising_cost_x": [5]}, "--denoising-cost-x has 1 entries but needs 2"),
    ],
)
def test_impossible_networks_are_refused_with_the_reason(settings, message):
    with pytest.raises(BadInput, match=message):
        build_architecture((1, 5, 5), **{"encoder_layers": ["3"]} | settings)
