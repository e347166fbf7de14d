"""Presets, `--config` files, and the grid of runs that several values make."""

import itertools
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from ladder.base import BadInput, Settings, SettingValue, StateDict, encoding_of, suggest
from ladder.config._config import find_setting, parse_settings
from ladder.config._options import option_grid
from ladder.config._values import ListOf

FORMAT_VERSION = 2
#: For each setting, the values that the runs take.
Grid = dict[str, list[SettingValue]]

_PRESETS = Path(__file__).with_name("presets")


def presets() -> dict[str, str]:
    """Return each preset's description, the comment that opens its file, by its name."""
    files = sorted(_PRESETS.glob("*.toml"))
    return {file.stem: file.read_text("utf-8").splitlines()[0].lstrip("# ") for file in files}


def read_preset(name: str) -> Grid:
    """Return the settings of the named preset, or raise `BadInput` if there is none."""
    if name not in (known := presets()):
        raise BadInput(
            f"`preset`: there is no preset {name!r}. {suggest(name, known)} "
            "`ladder presets` lists them."
        )
    return read_config(_PRESETS / f"{name}.toml")


def read_config(path: Path) -> Grid:
    """The settings of a TOML file. A run's own `config.toml` is such a file."""
    grid = {}
    try:
        for key, value in read_toml(path).items():
            if key == "option":
                grid[key] = option_grid(value)
            elif key not in ("format_version", "run"):
                setting = find_setting(key)
                several = setting.sweeps and isinstance(value, list) and bool(value)
                if several and isinstance(setting.parser, ListOf):
                    several = all(isinstance(item, list) for item in value)
                grid[setting.name] = [setting.parse(v) for v in (value if several else [value])]
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return grid


def read_toml(path: Path) -> StateDict:
    """Return the contents of a TOML file. Raise `BadInput` if it is unreadable or too new."""
    try:
        raw = path.read_bytes()
        table = tomllib.loads(raw.decode(encoding_of(raw)))
    except OSError as error:
        raise BadInput(f"Cannot read {path.name}: {error.strerror}.") from None
    except ValueError as error:
        raise BadInput(f"This is not valid TOML: {error}.") from None
    if (version := table.get("format_version", 1)) not in range(1, FORMAT_VERSION + 1):
        raise BadInput(
            f"It has format version {version}, and this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade ladder to open it."
        )
    return table


def expand(grid: Mapping[str, list[SettingValue]]) -> list[dict[str, SettingValue]]:
    """Return the settings of each run in a grid. Runs that differ only by seed are adjacent."""
    names = sorted(grid, key=lambda name: name == "seed")
    axes = [list(dict.fromkeys(grid[name])) for name in names]
    return [dict(zip(names, values, strict=True)) for values in itertools.product(*axes)]


def settings_for_one_run(
    preset: str | None, config: Settings | str | PathLike[str] | None
) -> dict[str, SettingValue]:
    """Return a preset's settings, overridden by a TOML file or a dict. A grid is refused."""
    given = expand(read_preset(preset))[0] if preset else {}
    if not isinstance(config, str | PathLike):
        return given | parse_settings(config or {})
    first, *others = expand(read_config(Path(config)))
    if others:
        raise BadInput(f"{config} holds a grid. Give each setting one value.")
    return given | first


def overridden(earlier: Settings, explicit: Settings) -> dict[str, SettingValue]:
    """Return the `earlier` settings of a preset or file, overridden by the `explicit` ones."""
    if "dataset" in explicit and "data" in explicit:
        raise BadInput("Give either `data` or `dataset`, not both.")
    kept = {k: v for k, v in earlier.items() if k != "data" or "dataset" not in explicit}
    merged = kept | dict(explicit)
    if "option" in earlier and "option" in explicit:
        options = option_grid(earlier["option"], explicit["option"])
        is_grid = isinstance(explicit["option"], list)
        merged["option"] = options if is_grid else options[0]
    return merged
