"""The ladder network as pure functions of arrays, and the ways to extend it."""

from ladder.model._architecture import Architecture
from ladder.model._backbone import Backbone
from ladder.model._block import Block
from ladder.model._combinators import Combinator, register_combinator
from ladder.model._costs import Cost, CostTerm, CrossEntropy, SquaredError, cross_entropy
from ladder.model._encoder import Pass, answers_from
from ladder.model._forward import Augment, ForwardPasses, changed_by
from ladder.model._inference import activations
from ladder.model._ladder import Activations, Ladder
from ladder.model._layers import Dense, Layer
from ladder.model._layout import flatten
from ladder.model._noise import normal, uniform
from ladder.model._normalization import EPSILON
from ladder.model._objective import TERMS, LossResult, term_parameters
from ladder.model._parameters import incoming_axes, initial_parameters
from ladder.model._shapes import DeclaredShapes, describe_layers, layer_table
from ladder.model._specs import layer_keywords, parse_layer, register_layer

__all__ = [
    "Activations",
    "Backbone",
    "Block",
    "Combinator",
    "Cost",
    "CostTerm",
    "CrossEntropy",
    "ForwardPasses",
    "Ladder",
    "Layer",
    "Pass",
    "cross_entropy",
    "register_combinator",
    "register_layer",
]
