"""Hands the setting `option` to the layers, the augmentations and the method that take it."""

from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from functools import partial
from typing import Any, cast

from ladder.base import keyword_defaults, keywords_from
from ladder.config import MethodSettings, NetworkSettings
from ladder.methods import augmentation_named, method_named
from ladder.model import Augment, Layer, layer_keywords, parse_layer

AUGMENTATIONS = ("augment", "strong_augment")


def option_names(network: NetworkSettings, methods: MethodSettings) -> set[str]:
    """Return the names of the options that the run's method, layers and augmentations take."""
    names = set(method_keywords(methods))
    for word in network.encoder_layers:
        names.update(layer_keywords(word))
    for setting in AUGMENTATIONS:
        if name := getattr(methods, setting):
            names.update(_augmentation_keywords(augmentation_named(setting, name)))
    return names


def method_keywords(methods: MethodSettings) -> dict[str, Any]:
    """The arguments of the run's method that an option can give, with their defaults."""
    defaults = keyword_defaults(method_named(methods.other_method)) if methods.other_method else {}
    return {name: default for name, default in defaults.items() if name not in AUGMENTATIONS}


def layer_for(word: str, options: Mapping[str, str]) -> str | Layer:
    """The layer with its options, or the word itself if it takes none of them."""
    keywords = keywords_from(options, layer_keywords(word))
    return parse_layer(word, **keywords) if keywords else word


def augmentation_for(setting: str, name: str, options: Mapping[str, str]) -> Augment:
    """The augmentation that a setting names, with its options."""
    augment = augmentation_named(setting, name)
    keywords = keywords_from(options, _augmentation_keywords(augment))
    if is_dataclass(augment):
        return replace(cast(Any, augment), **keywords) if keywords else augment
    return partial(augment, **keywords)


def _augmentation_keywords(augment: Augment) -> dict[str, Any]:
    """A dataclass's fields, or a function's arguments after the rows and the key."""
    if is_dataclass(augment):
        return keyword_defaults(type(augment))
    return keyword_defaults(augment, positional=2)
