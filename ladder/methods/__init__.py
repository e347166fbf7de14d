"""Ways to learn from rows without labels, beyond denoising, and the augmentations that they use."""

from ladder.methods._comatch import CoMatch
from ladder.methods._distortion import Distortion
from ladder.methods._drift import MAX_DRIFTING_INPUTS, Drift
from ladder.methods._fixmatch import FixMatch
from ladder.methods._flexmatch import FlexMatch
from ladder.methods._freematch import FreeMatch
from ladder.methods._graph import Propagation
from ladder.methods._guessed_labels import GuessedLabels
from ladder.methods._input_sparsity import InputSparsity
from ladder.methods._mean_teacher import MeanTeacher
from ladder.methods._method import Method, strong_view
from ladder.methods._perturbations import Jitter, MaskSteps, SwapCells
from ladder.methods._pi import Pi
from ladder.methods._pseudo_labels import PseudoLabels
from ladder.methods._randaugment import RandAugment
from ladder.methods._registry import (
    augmentation_named,
    method_named,
    register_augmentation,
    register_method,
)
from ladder.methods._softmatch import SoftMatch
from ladder.methods._supervised import Supervised
from ladder.methods._vat import VAT

__all__ = [
    "VAT",
    "CoMatch",
    "Distortion",
    "FixMatch",
    "FlexMatch",
    "FreeMatch",
    "InputSparsity",
    "Jitter",
    "MaskSteps",
    "MeanTeacher",
    "Method",
    "Pi",
    "PseudoLabels",
    "RandAugment",
    "SoftMatch",
    "Supervised",
    "SwapCells",
    "register_augmentation",
    "register_method",
    "strong_view",
]
