"""Settings for the user's own data, from its kind, size and spread. No label's value is used."""

import math
from pathlib import Path

import jax
import numpy as np

from ladder.base import Settings, SettingValue
from ladder.config import (
    BlendSettings,
    NetworkSettings,
    ProcedureSettings,
    RowSettings,
    ScheduleSettings,
    expand,
    group_of,
    read_config,
)
from ladder.data import take
from ladder.features import Examples
from ladder.learners import MAX_WHITENED_FEATURES, ladder_for
from ladder.model import initial_parameters
from ladder.runs._lineup import choose_learners

_MAX_FIRST_LAYER_WEIGHTS = 1_600_000
#: A step holds some dozens of dense arrays of this many values.
_MAX_BATCH_VALUES = 1_600_000
#: Multiplications for one row, up to which five folds are affordable.
_SMALL_NETWORK = 400_000
#: Multiplications in a whole run: about a minute on two cores.
_BUDGET = 3e12
_MIN_STEPS, _USUAL_STEPS, _MAX_EPOCHS = 300, 2000, 400
_LENGTHS = {"quick": 0.25, "normal": 1, "best": 3}
_MAX_VALIDATION_ROWS = 2000
_OF_PIXELS = ("input_shape", "contrast_norm", "whiten_zca", "shift", "flip", "warp")
_SHAPE_OF_WEIGHTS = (
    "pretrained",
    "encoder_layers",
    "act",
    "decoder_spec",
    "denoising_cost_x",
    "top_c",
    "whiten_inputs",
)
#: These would let held-out labels reach the networks that are scored on them.
SEE_EVERY_LABEL = ("init_from", "propagation_rounds", "self_training")


def choose_settings(given: Settings, examples: Examples) -> dict[str, SettingValue]:
    """Values for the settings that `given` leaves unset. Each yields to those that are set."""
    # Whoever has spelt out the whole ladder wants that network, not an ensemble.
    single = _is_spelt_out(given) or any(given.get(name) for name in SEE_EVERY_LABEL)
    as_named = single or given.get("folds") == 0
    blend = {} if as_named else {"learners": choose_learners(given, examples.codec)}
    if group_of(BlendSettings, {**blend, **given}).has_ladder:
        settings = _for_the_ladder({**blend, **given}, examples, single=single)
    else:
        settings = blend | {"folds": _folds(given), "valid_set_size": 0}
    if networks := tuple(dict.fromkeys(each.name for each in examples.codec.embeddings)):
        settings["pretrained"] = networks
    return {name: value for name, value in settings.items() if name not in given}


def pretrained_for(given: Settings) -> tuple[str, ...]:
    """No network, for whoever has spoken of pixels or has spelt out the whole ladder."""
    if given.get("init_from"):
        return _inherited_network(given).get("pretrained", ("none",))
    of_pixels = any(given.get(name) for name in _OF_PIXELS)
    if of_pixels or _is_spelt_out(given) or _is_convolutional(given.get("encoder_layers", ())):
        return ("none",)
    return ("auto",)


def _is_spelt_out(given: Settings) -> bool:
    return {"encoder_layers", "denoising_cost_x"} <= given.keys()


def _for_the_ladder(
    given: Settings, examples: Examples, *, single: bool
) -> dict[str, SettingValue]:
    is_image, codec = examples.kind == "image", examples.codec
    most_rows = max(16, _MAX_BATCH_VALUES // math.prod(examples.codec.input_shape))
    settings = {
        "encoder_layers": _layers(given, examples),
        "super_noise_std": 0.3 if is_image else _input_noise(examples),
        "batch_size": min(100 if is_image else 64, most_rows),
        "lr": 0.004 if is_image else 0.006,
        "lrate_decay": 0.6,
        "valid_set_size": validation_rows_for(given, examples),
        **_inherited_network(given),
        **given,
    }
    if "batch_size" not in given:
        settings.setdefault("labeled_batch_size", min(100, most_rows))
    settings = _denoising(settings, examples) | settings
    is_dense = settings["encoder_layers"][0].removeprefix("fc:").isdecimal()
    if codec.contents and is_dense and not single:
        settings = {"unit_norm": True, "pseudo_labels": float(bool(codec.classes))} | settings
    elif codec.is_table and is_dense:
        width = codec.input_shape[0]
        if width >= 50 or not single:
            settings.setdefault("input_sparsity", 0.02)
        if not single:
            settings = {
                "unit_norm": True,
                "whiten_inputs": width <= MAX_WHITENED_FEATURES,
            } | settings
    # Whoever sets the costs or the decoders has said how the unlabelled rows are to be used.
    if is_image and is_dense and not {"denoising_cost_x", "decoder_spec"} & given.keys():
        settings = {
            "unit_norm": True,
            "pseudo_labels": float(bool(examples.codec.classes)),
        } | settings
    if not examples.codec.classes:  # Noise on the output would pull every answer towards the mean.
        settings.setdefault(
            "f_local_noise_std", (0.0, *[0.3] * (len(settings["encoder_layers"]) - 1), 0.0)
        )

    cost = _multiplications(group_of(NetworkSettings, settings), examples)
    affordable = cost <= _SMALL_NETWORK or _has_company(settings)
    settings.setdefault("folds", 0 if single else _folds(given) if affordable else 2)
    epochs = _epochs(settings, examples, cost)
    stages = 2 if given.get("self_training") else 1
    settings.setdefault("num_epochs", max(epochs, stages, given.get("propagation_rounds", 0)))
    return settings


def _folds(given: Settings) -> int:
    return 10 if given.get("effort") == "best" else 5


def _has_company(settings: Settings) -> bool:
    """Beside other learners, a longer training of the ladder changes the blend little."""
    return len(settings.get("learners", ())) > 1


def validation_rows_for(given: Settings, examples: Examples) -> int:
    """None, unless a setting needs them; then a fifth of the labels that can be spared."""
    if not group_of(ProcedureSettings, given).needs_validation:
        return 0
    labels = int(examples.codec.task.has_label(examples.labels).sum())
    spare = labels - max(examples.codec.task.num_outputs, given.get("labeled_samples", 0))
    return min(math.ceil(max(spare, 0) / 5), _MAX_VALIDATION_ROWS)


def _inherited_network(given: Settings) -> dict[str, SettingValue]:
    """Weights that a run starts from fit only the network that they come from."""
    if not given.get("init_from"):
        return {}
    path = Path(given["init_from"])
    for folder in (path, *path.parents[:2]):
        if (folder / "config.toml").is_file() and (folder / "checkpoints").is_dir():
            earlier = expand(read_config(folder / "config.toml"))[0]
            return {name: earlier[name] for name in _SHAPE_OF_WEIGHTS if name in earlier}
    return {}


def _layers(given: Settings, examples: Examples) -> tuple[str, ...]:
    shape, classes = examples.codec.input_shape, examples.codec.task.num_outputs
    inputs, depth = math.prod(shape), _depth_implied(given)
    convolutional = examples.kind == "signal" and shape[0] > 1 and not given.get("input_sparsity")
    if convolutional:
        stride = math.ceil(shape[1] / 48)  # Long recordings are cut down to at most 48 steps.
        segment = max(1, shape[1] // stride // 3)
        hidden = [f"convf:32:{max(3, 2 * stride)}:{stride}", f"maxpool:{segment}:{segment}", "64"]
    else:
        width = 256 if examples.kind == "image" or inputs > 256 or classes > 32 else 128
        hidden = [str(np.clip(_MAX_FIRST_LAYER_WEIGHTS // inputs, 16, width)), str(width // 2)]
    # Compiling takes most of a blend's time, and each layer adds to it.
    is_short = not convolutional and _has_company(given) and given.get("effort") != "best"
    usual = 2 if is_short else len(hidden) + 1
    depth = depth or max(usual, len(given.get("f_local_noise_std", ())) - 1)
    return (*(hidden + hidden[-1:] * depth)[: depth - 1], str(classes))


def _depth_implied(given: Settings) -> int:
    """The number of layers that a list with an entry for each has settled, or else 0."""
    return (
        max(len(given.get(name, "0")) for name in ("act", "decoder_spec", "denoising_cost_x")) - 1
    )


def _is_convolutional(layers: tuple[str, ...]) -> bool:
    return any(layer.startswith("conv") for layer in layers)


def _input_noise(examples: Examples) -> float:
    """About half the features' spread, which is less than 1 for binary and sparse ones."""
    if examples.kind == "signal":
        return 0.5
    count, inputs = len(examples.labels), math.prod(examples.codec.input_shape)
    rows = np.linspace(0, count - 1, np.clip(10**7 // inputs, 2, 1000)).astype(int)
    spread = math.sqrt(take(examples.features, rows).var(axis=0, dtype=float).mean())
    share = 0.5 if examples.codec.is_table else 0.6
    share = share if examples.codec.classes else 0.2  # Noise blurs a number more than a class.
    return float(f"{np.clip(share * spread, 0.001, 0.5):.2g}")


def _denoising(settings: Settings, examples: Examples) -> dict[str, SettingValue]:
    layers = settings["encoder_layers"]
    convolutional = _is_convolutional(layers)
    if convolutional and examples.kind == "image":
        costs = [*[0.0] * len(layers), 1.0]  # The Gamma model: decoding images is slow.
    elif convolutional:
        costs = [10.0, 1.0, *[0.1] * len(layers)]
    elif examples.kind == "image":
        small = math.prod(examples.codec.input_shape) < 400
        costs = [300.0 if small else 1000.0, 10.0, *[0.1] * len(layers)]
    else:
        on_input = 100 * max(1, 0.25 / max(settings["super_noise_std"], 0.01)) ** 2
        costs = [float(f"{on_input:.2g}"), 10.0, *[0.1] * len(layers)]
        if not examples.codec.classes:  # Or they would drown the small squared error.
            costs = [float(f"{cost / 40:.2g}") for cost in costs]
    decoders = settings.get("decoder_spec", ("gauss",))
    decoders = decoders if len(decoders) == len(layers) + 1 else decoders[:1] * (len(layers) + 1)
    kept = (cost * (decoder != "0") for cost, decoder in zip(costs, decoders, strict=False))
    return {"decoder_spec": ("gauss",), "denoising_cost_x": tuple(kept)}


def _multiplications(network: NetworkSettings, examples: Examples) -> int:
    """For one row to pass through the encoder."""
    architecture = ladder_for(network, examples.codec.input_shape).architecture
    params = initial_parameters(architecture, 0)
    return sum(
        weights.size * math.prod(level.shape[1:])
        for index, level in enumerate(architecture.levels)
        for weights in jax.tree.leaves(params.get(f"f_{index}_W"))
    )


def _epochs(settings: Settings, examples: Examples, multiplications: int) -> int:
    counts, schedule = group_of(RowSettings, settings), group_of(ScheduleSettings, settings)
    labels = counts.labeled_samples or int(examples.codec.task.has_label(examples.labels).sum())
    labeled_batch = min(labels, schedule.labeled_batch_size or schedule.batch_size)
    # Forwards and twice backwards: two unlabelled passes and a decoder, a labelled pass and a twin.
    rows = 3 * (3 * schedule.batch_size + 2 * labeled_batch) * max(settings["folds"], 1)
    usual = 600 if _is_convolutional(settings["encoder_layers"]) else _USUAL_STEPS
    wanted = max(usual * (1.5 if examples.kind == "image" else 1), 30 * labels / labeled_batch)
    steps = min(wanted, _BUDGET / (rows * max(multiplications, 1)))
    steps *= _LENGTHS[settings.get("effort", "normal")] / (4 if _has_company(settings) else 1)
    steps = max(_MIN_STEPS, steps)
    steps_per_epoch = math.ceil(
        (counts.unlabeled_samples or len(examples.labels)) / schedule.batch_size
    )
    return int(np.clip(round(steps / steps_per_epoch), 1, _MAX_EPOCHS))
