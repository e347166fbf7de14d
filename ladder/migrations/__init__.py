"""Older formats of models and runs, turned into today's as they are opened.

No other code knows them. Checkpoints are upgraded in `ladder.storage`, below the main loop.
"""

from ladder.migrations._contents import load_preprocessor
from ladder.migrations._models import load_model, model_from_bytes
from ladder.migrations._runs import FORMER_FOLDERS, recovered_dataset, upgraded_run
