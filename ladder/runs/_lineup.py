"""Which kinds of learner suit some data."""

import math

from ladder.base import BadInput, Settings, suggest
from ladder.config import (
    SETTINGS,
    Config,
    MethodSettings,
    NetworkSettings,
    ProcedureSettings,
    ScheduleSettings,
)
from ladder.ensemble import stated_shares
from ladder.features import Codec
from ladder.learners import DIRECT_LEARNERS, MAX_FEATURES

_MAX_CLASSES = 500
_OF_THE_LADDER = NetworkSettings, ScheduleSettings, MethodSettings, ProcedureSettings


def choose_learners(given: Settings, codec: Codec) -> tuple[str, ...]:
    """A table gets all that serve its task. Other data get the ladder, unless time is short."""
    quick = given.get("effort") == "quick" and not _ladder_settings_in(given)
    if not (_is_small(codec) and (quick or codec.is_table)):
        return ("ladder",)
    parts = {part_of(column) for column in codec.spans}
    others = [
        name
        for name, kind in DIRECT_LEARNERS.items()
        if codec.task.kind in kind.tasks and parts & set(kind.parts)
    ]
    return tuple(others) if quick else ("ladder", *others)


def part_of(column: str | None) -> str:
    """For a key of a codec's `spans`."""
    return "columns" if column is None else "vectors"


def check_learners(config: Config, codec: Codec) -> None:
    names, known = config.blend.learners, ["ladder", *DIRECT_LEARNERS]
    stated_shares(config.blend.class_prior, codec.classes)
    if len(set(names)) < len(names):
        raise BadInput("`learners` names a kind twice. Name each once.")
    for name in (name for name in names if name != "ladder"):
        if name not in known:
            raise BadInput(f"`learners`: there is no learner {name!r}. {suggest(name, known)}")
        if codec.task.kind not in DIRECT_LEARNERS[name].tasks:
            raise BadInput(f"`learners`: {name} does not serve {codec.task.kind}. Leave it out.")
        if not _is_small(codec):
            raise BadInput(
                f"`learners`: {name} takes at most {MAX_FEATURES:,} features and {_MAX_CLASSES} "
                "classes. Give `learners=ladder`."
            )
    if not config.blend.has_ladder:
        changed = {k: v for k, v in config.settings().items() if v != SETTINGS[k].default}
        for name in _ladder_settings_in(changed):
            raise BadInput(f"`{name}` is the ladder's. Leave it out, or add ladder to `learners`.")


def _ladder_settings_in(settings: Settings) -> list[str]:
    return [
        name
        for name in settings
        if SETTINGS[name].group in _OF_THE_LADDER and name not in ("seed", "folds")
    ]


def _is_small(codec: Codec) -> bool:
    return math.prod(codec.input_shape) <= MAX_FEATURES and len(codec.classes) <= _MAX_CLASSES
