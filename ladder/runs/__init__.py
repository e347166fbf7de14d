"""The run folder, experiments, grids and resuming. The command and the estimators use these."""

from ladder.runs._array_settings import settings_for_arrays
from ladder.runs._comparison import CAPTION, over_seeds, seed_groups, seed_table
from ladder.runs._evaluation import labeled_answers, parts_in, rows_of, score_file
from ladder.runs._launch import Job, Launch, start_devices
from ladder.runs._opening import (
    data_of,
    files_of,
    open_model,
    options_for_new_data,
    score_run,
    was_trained_on,
)
from ladder.runs._result import Result
from ladder.runs._run_folder import RunFolder, StoredRun, grid_in, run_folders
from ladder.runs._train import fit_model, train
