"""What to label next, which labels to doubt, which columns matter, and the table filled in."""

from ladder.labelling._doubting import doubt_table, held_out_of
from ladder.labelling._explaining import explain_table
from ladder.labelling._filling import fill_table
from ladder.labelling._functions import (
    doubt,
    explain,
    export,
    fill,
    hand_over,
    study_for_suggestions,
    suggest,
)
from ladder.labelling._study import Listing, Study
from ladder.labelling._suggesting import refuse_to_lose_labels, suggest_table

__all__ = [
    "Listing",
    "Study",
    "doubt",
    "doubt_table",
    "explain",
    "explain_table",
    "export",
    "fill",
    "fill_table",
    "hand_over",
    "held_out_of",
    "refuse_to_lose_labels",
    "study_for_suggestions",
    "suggest",
    "suggest_table",
]
