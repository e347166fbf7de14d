"""Ladder networks and a Blocks-style training loop on JAX."""

from typing import TYPE_CHECKING

from ladder.base import VERSION, BadInput, lazy_exports

if TYPE_CHECKING:
    from ladder.active import doubt, explain, export, fill, predict, suggest
    from ladder.estimator import LadderClassifier, LadderRegressor, LadderTagger
    from ladder.learners import register_learner
    from ladder.model import Ladder
    from ladder.runs import Result, train
    from ladder.training import (
        Diverged,
        Extension,
        GradientDescent,
        Interrupted,
        MainLoop,
        SimpleExtension,
    )

__version__ = VERSION
__all__ = [
    "BadInput",
    "Diverged",
    "Extension",
    "GradientDescent",
    "Interrupted",
    "Ladder",
    "LadderClassifier",
    "LadderRegressor",
    "LadderTagger",
    "MainLoop",
    "Result",
    "SimpleExtension",
    "doubt",
    "explain",
    "export",
    "fill",
    "predict",
    "register_learner",
    "suggest",
    "train",
]

__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(__all__, "ladder.training")
    | dict.fromkeys(("Result", "train"), "ladder.runs")
    | dict.fromkeys(("LadderClassifier", "LadderRegressor", "LadderTagger"), "ladder.estimator")
    | dict.fromkeys(("doubt", "explain", "export", "fill", "predict", "suggest"), "ladder.active")
    | {"Ladder": "ladder.model", "register_learner": "ladder.learners"},
)
