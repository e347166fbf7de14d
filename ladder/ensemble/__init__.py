"""Folds, the blend of fitted learners, and the estimate of its error."""

from ladder.ensemble._blend import Blend, Member, blend_of
from ladder.ensemble._estimate import describe_findings
from ladder.ensemble._folds import Folds

__all__ = ["Blend", "Folds", "Member", "blend_of", "describe_findings"]
