"""Words the settings that a message mentions as the command's flags."""

from ladder.base import reworded
from ladder.config._config import SETTINGS
from ladder.config._setting import flag_for

_OTHER_FLAGS = (
    "run_dir",
    "preset",
    "plugin",
    "data_type",
    "mirror",
    "from",
    "min_confidence",
    "target_error",
    "flag_unusual",
    "config",
    "find",
    "port",
    "with_rows",
)


def with_flags(message: str) -> str:
    """A message with each setting that it mentions worded as a flag."""

    def word(name: str, value: str | None) -> str | None:
        if name not in (*SETTINGS, *_OTHER_FLAGS):
            return None
        # After a space, a value such as -x would be taken for a flag.
        joint = "=" if value and value.lstrip("'\"").startswith("-") else " "
        return flag_for(name) + ("" if value is None else joint + value)

    return reworded(message, word)
