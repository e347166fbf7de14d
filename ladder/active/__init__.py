"""What to label next, which labels to doubt, which columns matter, and the table filled in."""

from ladder.active._doubting import by_doubt, doubt_table
from ladder.active._explaining import explain_table
from ladder.active._filling import fill_table
from ladder.active._functions import doubt, explain, export, fill, predict, suggest
from ladder.active._labelled_run import LabelledRun
from ladder.active._outputs import write_filled, write_output
from ladder.active._picks import Picker, covering
from ladder.active._reliability import least_confidence, within_target
from ladder.active._suggesting import RANDOM_EVERY, suggest_table
