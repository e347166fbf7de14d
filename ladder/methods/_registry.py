"""Methods and augmentations by the names that the settings give them."""

import re
from collections.abc import Callable

from ladder.base import BadInput, note_registration, suggest
from ladder.methods._comatch import CoMatch
from ladder.methods._fixmatch import FixMatch
from ladder.methods._flexmatch import FlexMatch
from ladder.methods._freematch import FreeMatch
from ladder.methods._mean_teacher import MeanTeacher
from ladder.methods._perturbations import Jitter, MaskSteps, SwapCells
from ladder.methods._pi import Pi
from ladder.methods._randaugment import RandAugment
from ladder.methods._softmatch import SoftMatch
from ladder.methods._supervised import Supervised
from ladder.methods._vat import VAT
from ladder.model import Augment, CostTerm

_METHODS: dict[str, Callable[..., CostTerm]] = {
    "supervised": Supervised,
    "pi": Pi,
    "mean-teacher": MeanTeacher,
    "vat": VAT,
    "fixmatch": FixMatch,
    "freematch": FreeMatch,
    "softmatch": SoftMatch,
}
_AUGMENTATIONS: dict[str, Augment] = {
    "jitter": Jitter(),
    "randaugment": RandAugment(),
    "swap": SwapCells(),
    "mask": MaskSteps(),
}
_BUILT_IN = ("ladder", *_METHODS, *_AUGMENTATIONS)
# These two are written as a plugin is, and an edited copy may be registered under the same name.
_METHODS |= {"flexmatch": FlexMatch, "comatch": CoMatch}


def register_method(name: str, build: Callable[..., CostTerm]) -> None:
    """Let the setting `method=name` add the term `build(...)`, such as a dataclass.

    It is given those of `weight`, `threshold`, `radius`, `strong_augment`, `warm_up_steps`,
    `momentum`, `decay`, `num_rows` and `num_training_rows` that it names, as the built-in methods
    are. The setting `option` gives any of its arguments by name.

    Raises:
        BadInput: If `name` is no word, or is that of a built-in method or augmentation.
    """
    _METHODS[_new(name)] = build
    note_registration("method", name, build)


def register_augmentation(name: str, augment: Augment) -> None:
    """Let `name`, as the setting `augment` or `strong_augment`, stand for `augment(x, key)`.

    The setting `option` gives a function's further arguments, or a dataclass's fields, by name.

    Raises:
        BadInput: If `name` is no word, or is that of a built-in method or augmentation.
    """
    _AUGMENTATIONS[_new(name)] = augment
    note_registration("augmentation", name, augment)


def method_named(name: str) -> Callable[..., CostTerm]:
    """Return the builder of the method with this name, or raise `BadInput`."""
    if name not in _METHODS:
        raise _unknown("method", name, ["ladder", *_METHODS])
    return _METHODS[name]


def augmentation_named(setting: str, name: str) -> Augment:
    """Return the augmentation with this name, or raise a `BadInput` that names `setting`."""
    if name not in _AUGMENTATIONS:
        raise _unknown(setting, name, list(_AUGMENTATIONS))
    return _AUGMENTATIONS[name]


def _new(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_-]*", name) or name in _BUILT_IN:
        raise BadInput(f"{name!r} cannot be the name: use a new word of a-z, digits, - and _.")
    return name


def _unknown(setting: str, name: str, known: list[str]) -> BadInput:
    return BadInput(
        f"`{setting}`: there is no {name!r}. {suggest(name, known)} "
        "One of your own needs `plugin` with the module that registers it."
    )
