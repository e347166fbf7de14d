"""The settings of a run on a program's arrays."""

import math
from os import PathLike

from ladder.base import BadInput, Settings, SettingValue
from ladder.config import SETTINGS, Config, Role, settings_for_one_run
from ladder.datasets import named_shape

_NEED_NO_FILE = (
    "input_shape",
    "column_type",
    "group_column",
    "pretrained",
    "text_columns",
    "pack_weights",
    "log_every",
    "valid_batch_size",
    "max_skipped",
    "device",
    "deterministic",
)


def settings_for_arrays(
    preset: str | None,
    config: Settings | str | PathLike[str] | None,
    example_shape: tuple[int, ...],
    *,
    has_folder: bool,
) -> dict[str, SettingValue]:
    """Return the settings for a fit on arrays, from a preset and a config.

    `dataset` is dropped, and a setting that could have no effect raises `BadInput`.
    """
    given = settings_for_one_run(None, config)
    if preset:
        given = _recipe_of(preset) | given
    # Flat rows of a built-in set's size are its images.
    if (dataset := given.pop("dataset", None)) and example_shape == (
        math.prod(shape := named_shape(dataset)[0]),
    ):
        given.setdefault("input_shape", shape)

    for name, value in given.items():
        setting = SETTINGS[name]
        if name in _NEED_NO_FILE or value == setting.default:
            continue
        if setting.role in (Role.READING, Role.LOCATION):
            raise BadInput(f"The setting {name} works with `ladder train`, but not in config=.")
        keeps_best = name == "patience" or (name, value) == ("weights", "best")
        if (keeps_best or setting.role != Role.RECIPE) and not has_folder:
            raise BadInput(f"The setting {name} works with `run_dir`, but not in config= alone.")
    return given


def _recipe_of(preset: str) -> dict[str, SettingValue]:
    """Return a preset's settings with every default stated, so that none is chosen later."""
    config = Config.of(settings_for_one_run(preset, None))
    groups = config.network, config.schedule, config.methods, config.procedure, config.preprocessing
    recipe = {k: v for group in groups for k, v in vars(group).items() if v is not None}
    # The estimator's `random_state` gives the seed.
    del recipe["seed"]
    return recipe | {"dataset": config.rows.dataset}
