"""Ways to learn from rows without labels, beyond denoising, for `ladder.Ladder`."""

from ladder.methods._distortion import Distortion
from ladder.methods._drift import MAX_DRIFTING_INPUTS, Drift
from ladder.methods._graph import Propagation
from ladder.methods._guessed_labels import GuessedLabels
from ladder.methods._input_sparsity import InputSparsity
from ladder.methods._pseudo_labels import PseudoLabels

__all__ = ["Distortion", "InputSparsity", "PseudoLabels"]
