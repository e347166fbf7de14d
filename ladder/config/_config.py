"""All the groups of a run, to and from the flat settings that users write."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar, get_type_hints

from ladder.base import BadInput, Settings, SettingValue, suggest
from ladder.config._launching import CadenceSettings, FileSettings, LaunchSettings, ReadOptions
from ladder.config._options import options_by_name
from ladder.config._recipe import (
    BlendSettings,
    MethodSettings,
    NetworkSettings,
    PreprocessingSettings,
    ProcedureSettings,
    RowSettings,
    ScheduleSettings,
)
from ladder.config._setting import UNSET, Group, Role, Setting, settings_of

#: How a ladder uses the unlabelled rows. Another method goes without, unless it is joined to it.
OF_THE_LADDER = ("denoising_cost_x", "pseudo_labels", "propagation_rounds", "self_training")
#: Where options stand among the settings, as in a table or a folder's name, this sets them apart.
OPTION_PREFIX = "option."


@dataclass(frozen=True)
class Config:
    """Only a run holds all of this. What it calls takes the groups that it needs."""

    network: NetworkSettings
    schedule: ScheduleSettings
    methods: MethodSettings
    procedure: ProcedureSettings
    rows: RowSettings
    preprocessing: PreprocessingSettings
    blend: BlendSettings
    files: FileSettings
    reading: ReadOptions
    cadence: CadenceSettings
    launch: LaunchSettings

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """The given settings, and the defaults of the rest."""
        if not _uses_ladder(settings):
            settings = {k: v for k, v in settings.items() if k not in OF_THE_LADDER}
        return cls(**{name: group_of(group, settings) for name, group in _GROUPS.items()})

    @property
    def is_experiment(self) -> bool:
        """Whether one ladder learns from the labels itself, with no folds and no teachers."""
        return set(self.blend.learners) <= {"ladder"} and not self.procedure.folds

    def settings(self) -> dict[str, SettingValue]:
        return {k: v for group in vars(self).values() for k, v in vars(group).items()}

    def stored_settings(self) -> dict[str, SettingValue]:
        """The settings that a run keeps, in a form that TOML and JSON both take."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in self.settings().items()
            if SETTINGS[name].role != Role.LAUNCH
            and value not in (None, ())
            and not (name == "dataset" and self.files.data)
        }


G = TypeVar("G", bound=Group)
_GROUPS = get_type_hints(Config)
SETTINGS = {each.name: each for group in _GROUPS.values() for each in settings_of(group)}


def group_of(group: type[G], settings: Settings) -> G:
    """One group, from whichever of `settings` belong to it."""
    return group(**{k: v for k, v in settings.items() if SETTINGS[k].group is group})


def find_setting(key: str) -> Setting:
    """The setting for a key, written with dashes or underscores."""
    name = key.lstrip("-").replace("-", "_")
    if name not in SETTINGS:
        raise BadInput(f"There is no setting {key!r}. {suggest(name, SETTINGS)}")
    return SETTINGS[name]


def parse_settings(values: Settings) -> dict[str, SettingValue]:
    """Check and convert one value for each key. None leaves a setting unset."""
    pairs = [(find_setting(key), value) for key, value in values.items()]
    return {each.name: each.parse(value) for each, value in pairs if value is not None}


def varying(runs: Sequence[Settings]) -> list[str]:
    """The settings in which some runs differ, less those that follow from the method."""
    ladders = list(filter(_uses_ladder, runs))
    return [
        name
        for name in SETTINGS
        if len({run.get(name) for run in (ladders if name in OF_THE_LADDER else runs)}) > 1
    ]


def differences(runs: Sequence[Settings]) -> list[dict[str, str]]:
    """For each run, the `varying` settings as a flag spells them. Each option is one of its own."""
    names = [name for name in varying(runs) if name != "option"]
    options = [options_by_name(run.get("option")) for run in runs]
    keys = sorted(key for key in set().union(*options) if len({o.get(key) for o in options}) > 1)
    return [
        {name: SETTINGS[name].spell(run.get(name)) for name in names}
        | {OPTION_PREFIX + key: own.get(key, UNSET) for key in keys}
        for run, own in zip(runs, options, strict=True)
    ]


def _uses_ladder(settings: Settings) -> bool:
    return MethodSettings(method=settings.get("method")).uses_ladder
