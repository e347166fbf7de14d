"""From a word such as `convv:32:3:1` to a layer."""

import inspect
from collections.abc import Callable
from typing import Any

from ladder.base import BadInput, keyword_defaults, note_registration, suggest
from ladder.model._convolution import Convolution
from ladder.model._layers import Dense, Layer
from ladder.model._pooling import GlobalMeanPool, MaxPool
from ladder.model._wide_resnet import WideResNet

_BUILT_IN: dict[str, Callable[..., Layer]] = {
    "fc": Dense,
    "convv": lambda filters, size, stride, ignored=1: Convolution(filters, size, stride, False),
    "convf": lambda filters, size, stride, ignored=1: Convolution(filters, size, stride, True),
    "maxpool": MaxPool,
    "globalmeanpool": lambda *ignored: GlobalMeanPool(),
    "wrn": WideResNet,
}
_LAYERS = dict(_BUILT_IN)


def register_layer(name: str, build: Callable[..., Layer]) -> None:
    """Let `name:1:2`, in a list of layers, stand for `build(1, 2)`.

    The setting `option` gives its other arguments by name.

    Raises:
        BadInput: If `name` is no identifier, or is that of a built-in layer.
    """
    if not name.isidentifier() or name in _BUILT_IN:
        raise BadInput(f"{name!r} cannot name a layer: use a new word of letters, digits and _.")
    _LAYERS[name] = build
    note_registration("layer", name, build)


def layer_keywords(word: str) -> dict[str, Any]:
    """The arguments of a registered layer that its word leaves open, with their defaults."""
    name, *numbers = word.split(":")
    is_registered = name in _LAYERS and name not in _BUILT_IN
    return keyword_defaults(_LAYERS[name], len(numbers)) if is_registered else {}


def parse_layer(word: str, /, **keywords: Any) -> Layer:
    """Build the layer that a word such as `500` or `maxpool:2:2` stands for."""
    name, *texts = ("fc", word) if word.isdecimal() else word.split(":")
    if name not in _LAYERS:
        raise BadInput(
            f"there is no layer type {name!r}. {suggest(name, _LAYERS)} "
            "A custom layer needs `plugin` with the module that registers it."
        )
    signature = inspect.signature(_LAYERS[name])
    try:
        numbers = [int(text) for text in texts]
        arguments = signature.bind(*numbers, **keywords).arguments
    except (ValueError, TypeError):
        usage = ":".join([name, *(p.upper() for p in signature.parameters if p != "ignored")])
        raise BadInput(f"write it as {usage}, with whole numbers.") from None
    for argument, number in arguments.items():
        if name in _BUILT_IN and argument != "ignored" and number < 1:
            raise BadInput(f"its {argument} must be at least 1.")
    return _LAYERS[name](*numbers, **keywords)
