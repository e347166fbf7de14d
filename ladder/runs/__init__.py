"""Plans, run folders, training, resuming and grids. The command and the estimator use these."""

from ladder.runs._array_settings import settings_for_arrays
from ladder.runs._evaluation import labeled_answers, parts_in, rows_of, score_file
from ladder.runs._launch import Job, Launch, start_devices
from ladder.runs._opening import data_of, open_model, score_run, was_trained_on
from ladder.runs._plan import make_plan
from ladder.runs._result import Result
from ladder.runs._run_folder import RunFolder, run_folders
from ladder.runs._train import fit_model, train
from ladder.runs._trainer import Trainer

__all__ = [
    "Job",
    "Launch",
    "Result",
    "RunFolder",
    "Trainer",
    "data_of",
    "fit_model",
    "labeled_answers",
    "make_plan",
    "open_model",
    "parts_in",
    "rows_of",
    "run_folders",
    "score_file",
    "score_run",
    "settings_for_arrays",
    "start_devices",
    "train",
    "was_trained_on",
]
