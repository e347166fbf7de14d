"""The ladder network as pure functions of arrays, and the two ways to extend it."""

from ladder.model._combinators import Combinator, register_combinator
from ladder.model._layers import Layer
from ladder.model._specs import register_layer

__all__ = ["Combinator", "Layer", "register_combinator", "register_layer"]
