"""The `Ladder` that some settings describe."""

from collections.abc import Sequence
from dataclasses import replace

from ladder.base import BadInput, settings_renamed
from ladder.config import NetworkSettings
from ladder.learners._options import layer_for
from ladder.model import Augment, CostTerm, Ladder

#: `Ladder`'s arguments, by the names that the original program gave them.
_SETTING_NAMES = {
    "layers": "encoder_layers",
    "activation": "act",
    "decoder": "decoder_spec",
    "denoising_costs": "denoising_cost_x",
    "noise": "f_local_noise_std",
}


def ladder_for(
    network: NetworkSettings,
    input_shape: tuple[int, ...],
    *,
    cost_terms: Sequence[CostTerm] = (),
    supervised_cost: CostTerm | None = None,
    augment: Augment | None = None,
    precision: str = "float32",
) -> Ladder:
    """Build the `Ladder` that the network settings describe, for examples of `input_shape`."""
    if not network.encoder_layers:
        raise BadInput(
            "`encoder_layers` is not set. Give it (such as 1000-500-10), or choose a `preset` "
            "(`ladder presets` lists them), or give `data` and let the network be chosen."
        )
    levels, noise = len(network.encoder_layers) + 1, list(network.f_local_noise_std)
    noise = noise * levels if len(noise) == 1 else noise + [0.0] * (levels - len(noise))
    costs, decoders = network.denoising_cost_x, network.decoder_spec
    decoders *= levels if len(decoders) == 1 else 1
    if len(costs) == len(decoders):  # The original passes over a cost that has no decoder.
        costs = tuple(cost * (word != "0") for cost, word in zip(costs, decoders, strict=True))
    with settings_renamed(_SETTING_NAMES):
        return Ladder(
            input_shape,
            [layer_for(word, network.options) for word in network.encoder_layers],
            noise=[network.super_noise_std, *noise[1:]],
            denoising_costs=costs,
            decoder=network.decoder_spec,
            activation=network.act,
            cost_terms=cost_terms,
            supervised_cost=supervised_cost,
            augment=augment,
            normalize_estimates=network.zestbn != "no",
            scale_output=network.top_c,
            precision=precision,
        )


def without_decoder(network: NetworkSettings) -> NetworkSettings:
    """Return the settings with every decoder and denoising cost switched off."""
    return replace(network, decoder_spec=("0",), denoising_cost_x=(0.0,))


def encoder_for(network: NetworkSettings, input_shape: tuple[int, ...]) -> Ladder:
    """Build the network without its decoder, so that predicting needs no decoder's plugin."""
    return ladder_for(without_decoder(network), input_shape)
