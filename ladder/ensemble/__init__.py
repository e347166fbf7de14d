"""Folds, the blend of fitted learners, and the estimate of its error."""

from ladder.ensemble._assembly import Candidate, HeldOut, blend_of
from ladder.ensemble._blend import FLOOR, Blend, Member
from ladder.ensemble._estimate import figures_by_class
from ladder.ensemble._folds import Folds
from ladder.ensemble._priors import stated_shares
from ladder.ensemble._summary import (
    PESSIMISTIC,
    class_rows,
    class_table,
    describe_findings,
    learner_rows,
    sentences,
    warn_of_rare_classes,
)

__all__ = [
    "FLOOR",
    "PESSIMISTIC",
    "Blend",
    "Candidate",
    "Folds",
    "HeldOut",
    "Member",
    "blend_of",
    "class_rows",
    "class_table",
    "describe_findings",
    "figures_by_class",
    "learner_rows",
    "sentences",
    "stated_shares",
    "warn_of_rare_classes",
]
