"""Settings in groups, presets and configuration files. Nothing here needs JAX or NumPy."""

from ladder.config._config import SETTINGS, Config, group_of, parse_settings, varying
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
from ladder.config._groups import (
    BlendSettings,
    CadenceSettings,
    FileSettings,
    LaunchSettings,
    MethodSettings,
    NetworkSettings,
    PreprocessingSettings,
    ProcedureSettings,
    ReadOptions,
    RowSettings,
    ScheduleSettings,
)
from ladder.config._setting import Group, Role, Setting, flag_for
from ladder.config._values import IN_MEMORY, InMemory
