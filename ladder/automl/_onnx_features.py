"""A table's preprocessor in an ONNX graph."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import numpy as np

from ladder.automl._onnx_graph import Graph, Value
from ladder.automl._onnx_networks import embedded
from ladder.features import (
    FARTHEST_TREND,
    CyclicTableFeaturizer,
    Preprocessor,
    RobustTableFeaturizer,
    TableFeaturizer,
    unit_of,
)
from ladder.io import loosely

_FARTHEST = 1e6


def used_columns(preprocessor: Preprocessor) -> dict[str, np.ndarray]:
    """Those of numbers, dates and categories, with the places of their features."""
    every = preprocessor.features_by_column().items()
    return {name: own for name, own in every if len(own) and name not in preprocessor.spans}


def kind_of(preprocessor: Preprocessor, name: str) -> tuple[str, ...] | str | None:
    return None if unit_of(kind := (preprocessor.table or {}).get(name)) else kind


def _date(seconds: Value, featurizer: CyclicTableFeaturizer, own: np.ndarray) -> Value:
    """Its trend, and the sines and cosines of its cycles."""
    is_blank, first = seconds.then("IsNaN"), own[0]
    trend = (seconds - float(featurizer.offset[first] + featurizer.centre[first])) / float(
        featurizer.spread[first]
    )
    parts = [trend.then("Clip", -FARTHEST_TREND, FARTHEST_TREND)]
    if (waves := featurizer.wave_source == featurizer.source[first]).any():
        step, period = featurizer.step[waves], featurizer.period[waves]
        turns = (seconds / step).then("Floor") * step / period
        angles = ((turns - turns.then("Floor")) * (2 * np.pi)).cast(np.float32)
        parts += [angles.then(wave).cast(float) * np.sqrt(2) for wave in ("Sin", "Cos")]
    joined = seconds.graph.op("Concat", *parts, axis=1)
    return seconds.graph.op("Where", is_blank, 0.0, joined).cast(np.float32)


def features(graph: Graph, preprocessor: Preprocessor) -> Value:
    featurizer, parts, places = cast(CyclicTableFeaturizer, preprocessor.featurizer), [], []
    numbers, of_numbers = [], []
    for name, own in used_columns(preprocessor).items():
        if not (categories := kind_of(preprocessor, name)):
            numbers.append(graph.input(name, np.float32))
            of_numbers += own.tolist()
            continue
        if isinstance(categories, str):
            parts.append(_date(graph.input(name, float), featurizer, own))
            places += own.tolist()
            continue
        # Each category's features are looked up; the last row is a blank's.
        rows = np.full((len(categories) + 1, preprocessor.layout.shape[0]), np.nan)
        rows[:-1, featurizer.source[own[0]]] = np.arange(len(categories))
        table = np.concatenate(
            [featurizer.apply(part)[:, own] for part in np.array_split(rows, 1 + len(rows) // 500)]
        )
        codes = graph.input(name, str).then(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=list(spellings := _spellings(categories)),
            values_int64s=list(spellings.values()),
            default_int64=len(categories),
        )
        parts.append(codes.index_into(table).then("Flatten"))
        places += own.tolist()
    if numbers:
        parts.append(
            _scaled(graph.op("Concat", *numbers, axis=1), featurizer, np.array(of_numbers))
        )
    places += of_numbers
    for column in preprocessor.embeddings:
        parts.append(embedded(graph, column))
        places += range(*preprocessor.spans[column.column])
    joined = graph.op("Concat", *parts, axis=1)
    return joined.then("Gather", np.argsort(places), axis=1).cast(float)


def _spellings(categories: Sequence[str]) -> dict[str, int]:
    """ONNX cannot trim text, fold its case or drop zeros, so the usual variants are listed."""
    exact = {text: code for code, text in enumerate(categories)}
    alike = Counter(map(loosely, categories))
    cased = {
        change(text): code
        for text, code in exact.items()
        for change in (str.lower, str.upper, str.title)
        if alike[loosely(text)] == 1
    }
    cased |= {t.zfill(n): code for t, code in exact.items() if t.isdecimal() for n in range(12)}
    return {
        form.format(text): code
        for text, code in (cased | exact).items()
        for form in ("{}", " {}", "{} ")
    }


def _scaled(cells: Value, featurizer: TableFeaturizer, own: np.ndarray) -> Value:
    """The features `own`, each of which has one of the columns of `cells`."""
    graph, equals = cells.graph, featurizer.equals[own]
    x = (cells.cast(float) - featurizer.centre[own]) / featurizer.spread[own]
    is_blank = cells.then("IsNaN").then("Or", cells.then("IsInf"))
    x = graph.op("Where", is_blank, featurizer.fill[own], x).then("Clip", -_FARTHEST, _FARTHEST)
    x = x.cast(np.float32).cast(float)
    if isinstance(featurizer, RobustTableFeaturizer):
        figures = np.ones((4, len(featurizer.source)))
        figures[:, featurizer.asinh_scaled] = [*featurizer.limits, *featurizer.moments]
        low, high, mean, deviation = figures[:, own]
        curved = x.then("Sign") * (x.then("Abs") + (x * x + 1).then("Sqrt")).then("Log")
        curved = (curved.then("Max", low).then("Min", high) - mean) / deviation
        x = graph.op("Where", np.isin(own, featurizer.asinh_scaled), curved, x)
    is_ticked = cells.then("Equal", graph.constant(equals.astype(np.float32))).cast(float)
    return graph.op("Where", np.isnan(equals), x, is_ticked).cast(np.float32)
