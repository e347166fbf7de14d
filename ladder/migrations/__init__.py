"""Every older stored format, turned into today's as it is opened. No other code knows them."""

from typing import TYPE_CHECKING

from ladder.base import lazy_exports
from ladder.migrations._checkpoints import upgraded_checkpoint

if TYPE_CHECKING:
    from ladder.migrations._contents import load_preprocessor
    from ladder.migrations._models import load_model, model_from_bytes
    from ladder.migrations._runs import FORMER_FOLDERS, recovered_dataset, upgraded_run

# The main loop opens checkpoints, and must not import what models and runs need.
__getattr__ = lazy_exports(
    __name__,
    {"load_preprocessor": "ladder.migrations._contents"}
    | dict.fromkeys(("load_model", "model_from_bytes"), "ladder.migrations._models")
    | dict.fromkeys(
        ("FORMER_FOLDERS", "recovered_dataset", "upgraded_run"), "ladder.migrations._runs"
    ),
)
