"""Settings in groups, presets and configuration files. Nothing here needs JAX or NumPy."""

from ladder.config._config import (
    OF_THE_LADDER,
    OPTION_PREFIX,
    SETTINGS,
    Config,
    differences,
    group_of,
    parse_settings,
    varying,
)
from ladder.config._files import (
    FORMAT_VERSION,
    Grid,
    expand,
    overridden,
    presets,
    read_config,
    read_preset,
    read_toml,
    settings_for_one_run,
)
from ladder.config._launching import CadenceSettings, FileSettings, LaunchSettings, ReadOptions
from ladder.config._options import option_grid, options_by_name
from ladder.config._recipe import (
    BlendSettings,
    MethodSettings,
    NetworkSettings,
    PreprocessingSettings,
    ProcedureSettings,
    RowSettings,
    ScheduleSettings,
)
from ladder.config._setting import UNSET, Group, Role, Setting, flag_for
from ladder.config._values import IN_MEMORY, InMemory
from ladder.config._wording import with_flags
