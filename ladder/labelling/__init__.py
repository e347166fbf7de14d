"""What to label next, which labels to doubt, which columns matter, and the table filled in."""

from ladder.labelling._doubting import doubt_table
from ladder.labelling._explaining import explain_table
from ladder.labelling._filling import fill_table
from ladder.labelling._functions import (
    doubt,
    explain,
    export,
    fill,
    hand_over,
    suggest,
)
from ladder.labelling._labelled_run import LabelledRun, Listing
from ladder.labelling._outputs import write_output
from ladder.labelling._picks import covering, for_each_name, points_of, unsure_and_unlike
from ladder.labelling._reliability import least_confidence
from ladder.labelling._suggesting import suggest_table
