"""The strong augmentation that suits each shape of example."""

from ladder.methods._perturbations import MaskSteps, SwapCells
from ladder.methods._randaugment import RandAugment
from ladder.model import Augment


def strong_augmentation(shape: tuple[int, ...]) -> Augment:
    by_axes: dict[int, Augment] = {2: MaskSteps(), 3: RandAugment()}
    return by_axes.get(len(shape), SwapCells())
