"""Extensions for any model: saving, guarding, stopping, monitoring and reporting."""

from ladder.extensions._best import FinishIfNoImprovementAfter, TrackTheBest
from ladder.extensions._checkpoint import Checkpoint
from ladder.extensions._checkpoint_files import checkpoints_in, newest_good
from ladder.extensions._finish import FinishAfter, TimeLimit
from ladder.extensions._load import Load, load_parameters
from ladder.extensions._monitoring import DataStreamMonitoring, TrainingDataMonitoring
from ladder.extensions._nan_guard import NanGuard
from ladder.extensions._printing import Printing
from ladder.extensions._profile import Profile
from ladder.extensions._progress_bar import ProgressBar
from ladder.extensions._registry import register_extension, registered_extensions
from ladder.extensions._save_log import SaveLog
from ladder.extensions._save_on_error import SaveOnError
from ladder.extensions._shape_assertions import ShapeAssertions, ShapeMismatch
from ladder.extensions._tensorboard import TensorBoard
from ladder.extensions._timing import Timing

__all__ = [
    "Checkpoint",
    "DataStreamMonitoring",
    "FinishAfter",
    "FinishIfNoImprovementAfter",
    "Load",
    "NanGuard",
    "Printing",
    "Profile",
    "ProgressBar",
    "SaveLog",
    "SaveOnError",
    "ShapeAssertions",
    "ShapeMismatch",
    "TensorBoard",
    "TimeLimit",
    "Timing",
    "TrackTheBest",
    "TrainingDataMonitoring",
    "load_parameters",
    "register_extension",
]
