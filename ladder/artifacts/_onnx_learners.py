"""Each kind of predictor, and the blend, as ONNX operations."""

import functools

import numpy as np

from ladder.artifacts._onnx_graph import Value
from ladder.base import BadInput
from ladder.ensemble import FLOOR, Blend
from ladder.learners import (
    DOUBT,
    NEIGHBOURHOOD,
    NEIGHBOURS,
    SHARPNESS,
    GaussianPredictor,
    GraphPredictor,
    KernelPredictor,
    LadderPredictor,
    LinearPredictor,
    Predictor,
    PropagationPredictor,
    TreesPredictor,
)
from ladder.model import EPSILON, Dense


def blended(blend: Blend, x: Value, width: int) -> list[Value]:
    """The probabilities; or a number, and half the width of its interval."""
    weights = [member.weight for member in blend.counted]
    each = [_answers(member.predictor, x) for member in blend.counted]
    if blend.product:
        each = [(answers + FLOOR / width).then("Log") for answers in each]
    mixed = _weighted(each, weights)
    if width > 1:
        mixed = mixed.then("Softmax") if blend.product else mixed
        mixed = mixed if blend.odds is None else mixed * blend.odds
        return [mixed / mixed.total()]
    gaps = [answers - mixed / sum(weights) for answers in each]
    spread = (_weighted([gap * gap for gap in gaps], weights) / sum(weights)).then("Sqrt")
    return [mixed, blend.margin[0] + blend.margin[1] * spread]


def _weighted(values: list[Value], weights: list[float]) -> Value:
    first, *others = (value * weight for value, weight in zip(values, weights, strict=True))
    return sum(others, first)


@functools.singledispatch
def _answers(predictor: Predictor, x: Value) -> Value:
    raise BadInput(f"The learner {predictor.kind} cannot be exported. Leave it out of `learners`.")


@_answers.register
def _ladder(predictor: LadderPredictor, x: Value) -> Value:
    network, params, statistics = (
        predictor.encoder.architecture,
        predictor.params,
        predictor.statistics,
    )
    for index, level in enumerate(network.levels[1:], 1):
        if not isinstance(level.layer, Dense):
            raise BadInput(
                f"The layer {level.spec} cannot be exported: only fully connected ones can."
            )
        x = x @ params[f"f_{index}_W"] - statistics[f"mean_{index}"]
        x /= np.sqrt(statistics[f"variance_{index}"].astype(float) + EPSILON)
        x = x + params[f"f_{index}_b"] if level.biased else x
        x = x * params[f"f_{index}_c"] if level.scaled else x
        if index < network.top and level.activation in ("relu", "leakyrelu"):
            x = x.then("Max", x * (0.1 if level.activation == "leakyrelu" else 0.0))
        elif index < network.top and level.activation != "linear":
            x = x.cast(np.float32).then(level.activation.capitalize()).cast(float)
    return x.then("Softmax") if network.num_outputs > 1 else x


@_answers.register
def _trees(predictor: TreesPredictor, x: Value) -> Value:
    children, reached = predictor.children.astype(np.int64), predictor.roots
    nodes = (x.total() * 0.0).cast(np.int64) + predictor.roots.astype(np.int64)
    while not np.array_equal(reached, reached := np.unique(children[reached])):
        values = x.then("GatherElements", nodes.index_into(predictor.feature), axis=1)
        right = values.then("Greater", nodes.index_into(predictor.threshold)).cast(np.int64)
        nodes = (nodes + nodes + right).index_into(children.ravel())
    leaves = nodes.index_into(predictor.leaves.astype(np.float32).toarray()).cast(float)
    return leaves.total(1, keep=False) + predictor.offset


@_answers.register
def _linear(predictor: LinearPredictor, x: Value) -> Value:
    return x @ predictor.slopes + predictor.bias


@_answers.register
def _kernel(predictor: KernelPredictor, x: Value) -> Value:
    distance = (3 * _squared_distances(x * predictor.scales, predictor.centres)).then("Sqrt")
    similarity = (1 + distance) * (0 - distance).then("Exp")
    scores = similarity @ predictor.coefficients + predictor.offset
    return (SHARPNESS * scores).then("Softmax") if len(predictor.offset) > 1 else scores


@_answers.register
def _graph(predictor: GraphPredictor, x: Value) -> Value:
    points = x @ predictor.metric
    signals = _borrowed(points, predictor.nodes, predictor.signals)
    return _kernel(predictor, points.then("Concat", signals, axis=1))


@_answers.register
def _propagation(predictor: PropagationPredictor, x: Value) -> Value:
    x = _unit(x)
    placed = _unit(x + NEIGHBOURHOOD * _borrowed(x, predictor.nodes, predictor.signals))
    scores = placed @ predictor.slopes + predictor.bias
    return scores.then("Softmax") if len(predictor.bias) > 1 else scores


@_answers.register
def _gaussian(predictor: GaussianPredictor, x: Value) -> Value:
    scores = x @ predictor.slopes + predictor.bias
    if predictor.roots.size:
        z = x @ predictor.axes @ predictor.roots
        scores -= (z * z).total(keep=False).then("Transpose") / 2
    return ((scores.then("Softmax") + DOUBT / len(predictor.bias)).then("Log") / 2).then("Softmax")


def _squared_distances(x: Value, nodes: np.ndarray) -> Value:
    lengths = np.square(nodes.astype(float)).sum(axis=1)
    return ((x * x).total() + lengths - 2 * (x @ nodes.T)).then("Max", 0.0)


def _borrowed(points: Value, nodes: np.ndarray, signals: np.ndarray) -> Value:
    count = np.array([min(NEIGHBOURS + 1, len(nodes))])
    squares, places = points.graph.ops(
        2, "TopK", _squared_distances(points, nodes), count, largest=0
    )
    shares = 1 - squares / (squares.then("ReduceMax", np.array([1])) + 1e-6)
    near = places.index_into(signals.astype(np.float32)).cast(float)
    return _unit((shares.then("Unsqueeze", np.array([2])) * near).total(1, keep=False))


def _unit(x: Value) -> Value:
    return x / ((x * x).total().then("Sqrt") + 1e-30)
