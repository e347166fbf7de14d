"""Older formats of models, runs and labelling folders, turned into today's as they are opened.

No other code knows them. Two upgrades sit below their readers: that of checkpoints in
`ladder.storage`, and that of the random rows in files of labels in `ladder.labels`.
"""

from ladder.migrations._labelling import upgraded_labelling
from ladder.migrations._models import load_model, model_from_bytes
from ladder.migrations._preprocessors import load_preprocessor
from ladder.migrations._run_data import dataset_of_run
from ladder.migrations._runs import FORMER_FOLDERS, label_history, surviving_files, upgraded_run
