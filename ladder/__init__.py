"""Ladder networks and a Blocks-style training loop on JAX."""

from typing import TYPE_CHECKING

from ladder._lazy import lazy_exports

if TYPE_CHECKING:
    from ladder._errors import BadInput
    from ladder.estimator import LadderClassifier
    from ladder.training import (
        Diverged,
        Extension,
        GradientDescent,
        Interrupted,
        MainLoop,
        SimpleExtension,
    )

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Diverged",
    "Extension",
    "GradientDescent",
    "Interrupted",
    "LadderClassifier",
    "MainLoop",
    "SimpleExtension",
]

__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(__all__, "ladder.training")
    | {"BadInput": "ladder._errors", "LadderClassifier": "ladder.estimator"},
)
