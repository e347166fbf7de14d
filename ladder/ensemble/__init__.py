"""Folds, the blend of fitted learners, and the estimate of its error."""

from ladder.ensemble._assembly import Candidate, HeldOut, blend_of
from ladder.ensemble._blend import FLOOR, Blend, Member
from ladder.ensemble._estimate import figures_by_class
from ladder.ensemble._folds import Folds
from ladder.ensemble._priors import stated_shares
from ladder.ensemble._summary import class_table, describe_findings, warn_of_rare_classes

__all__ = [
    "FLOOR",
    "Blend",
    "Candidate",
    "Folds",
    "HeldOut",
    "Member",
    "blend_of",
    "class_table",
    "describe_findings",
    "figures_by_class",
    "stated_shares",
    "warn_of_rare_classes",
]
