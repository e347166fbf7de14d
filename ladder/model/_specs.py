"""From a word such as `convv:32:3:1` to a layer."""

import inspect
from collections.abc import Callable

from ladder.base import BadInput, suggest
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

    Raises:
        BadInput: If `name` is no identifier, or is that of a built-in layer.
    """
    if not name.isidentifier() or name in _BUILT_IN:
        raise BadInput(f"{name!r} cannot name a layer: use a new word of letters, digits and _.")
    _LAYERS[name] = build


def parse_layer(word: str) -> Layer:
    name, *texts = ("fc", word) if word.isdecimal() else word.split(":")
    if name not in _LAYERS:
        raise BadInput(
            f"there is no layer type {name!r}. {suggest(name, _LAYERS)} "
            "A custom layer needs `plugin` with the module that registers it."
        )
    signature = inspect.signature(_LAYERS[name])
    try:
        numbers = [int(text) for text in texts]
        arguments = signature.bind(*numbers).arguments
    except (ValueError, TypeError):
        usage = ":".join([name, *(p.upper() for p in signature.parameters if p != "ignored")])
        raise BadInput(f"write it as {usage}, with whole numbers.") from None
    for argument, number in arguments.items():
        if name in _BUILT_IN and argument != "ignored" and number < 1:
            raise BadInput(f"its {argument} must be at least 1.")
    return _LAYERS[name](*numbers)
