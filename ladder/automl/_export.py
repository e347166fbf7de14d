"""A table's model as one ONNX file, from raw cells to answers, checked before it is written."""

import importlib.util
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from ladder.automl._model import Model
from ladder.automl._onnx_graph import Graph, Value
from ladder.base import VERSION, BadInput, listed, logger
from ladder.features import (
    FARTHEST_TREND,
    CyclicTableFeaturizer,
    Preprocessor,
    RobustTableFeaturizer,
    TableFeaturizer,
    unit_of,
)
from ladder.io import loosely
from ladder.learners import Network
from ladder.model import EPSILON, Dense
from ladder.storage import make_writable_folder, write_file
from ladder.tasks import Classification, Regression

#: In probabilities, or relative to the spread of the numbers.
_TOLERANCE = 1e-4
_ROWS_CHECKED = 300
_FARTHEST = 1e6


def export_onnx(model: Model, path: Path) -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise BadInput('Exporting needs an extra: pip install "ladder-jax[onnx]".')
    preprocessor, graph = model.preprocessor, Graph()
    _refuse_what_cannot_be_exported(model)
    outputs = _network(model.network, _features(graph, preprocessor))
    if isinstance(task := preprocessor.task, Regression):
        for name, value in zip(
            task.output_columns(), _numbers(task, outputs, model.network), strict=True
        ):
            graph.output(name, value, float, 1)
    else:
        costs, answers = cast(Classification, task).costs, outputs.then("Softmax")
        are_numbers = all(isinstance(name, int) for name in preprocessor.classes)
        names = np.array(preprocessor.classes, np.int64 if are_numbers else object)
        best = (answers * np.array(costs or 1.0)).then("ArgMax", axis=1, keepdims=0)
        graph.output("label", best.index_into(names), np.int64 if are_numbers else str)
        graph.output("probabilities", answers.cast(np.float32), np.float32, len(names))
    about = {"format_version": "2", "ladder": VERSION, "classes": json.dumps(preprocessor.classes)}
    gap = _largest_gap(model, content := graph.to_bytes(about))
    if not gap <= _TOLERANCE:
        raise BadInput(
            f"The ONNX graph differs from the model by {gap:.2g}, so nothing is written. Hand over "
            "model.h5 itself."
        )
    make_writable_folder(path.parent)
    write_file(path, content)
    logger.info(
        f"Wrote {path}. On {_ROWS_CHECKED} made-up rows, it is within {gap:.1g} of the model."
    )


def _refuse_what_cannot_be_exported(model: Model) -> None:
    preprocessor = model.preprocessor
    model.refuse_if_private()
    if not preprocessor.is_table or not model.whitening.is_identity:
        what = (
            "whitened or normalised rows"
            if preprocessor.is_table
            else f"the kind {preprocessor.kind!r}"
        )
        raise BadInput(f"Only a model of a table can be exported, and this one reads {what}.")
    featurizer, used = cast(TableFeaturizer, preprocessor.featurizer), _used_columns(preprocessor)
    outputs = (
        ("label", "probabilities") if preprocessor.classes else ("prediction", "lower", "upper")
    )
    faults = {
        "hold text or photos, which ONNX cannot read": [n for n in used if n in preprocessor.spans],
        "have more digits than a float32 input holds": [
            n
            for n, own in used.items()
            if not _kind(preprocessor, n)
            and featurizer.offset[own[own < len(featurizer.offset)]].any()
        ],
        "have the name of an output": [name for name in used if name in outputs],
    }
    for fault, names in faults.items():
        if names:
            raise BadInput(
                f"The columns {listed(list(map(repr, names)))} {fault}, so the model cannot be "
                "exported. Hand over model.h5 itself, or train with them in `ignore_columns`."
            )


def _used_columns(preprocessor: Preprocessor) -> dict[str, np.ndarray]:
    return {name: own for name, own in preprocessor.features_by_column().items() if len(own)}


def _kind(preprocessor: Preprocessor, name: str) -> tuple[str, ...] | str | None:
    return None if unit_of(kind := (preprocessor.table or {}).get(name)) else kind


def _network(network: Network, x: Value) -> Value:
    levels, params, statistics = (
        network.encoder.architecture.levels,
        network.params,
        network.statistics,
    )
    for index, level in enumerate(levels[1:], 1):
        if not isinstance(level.layer, Dense):
            raise BadInput(
                f"The layer {level.spec} cannot be exported: only fully connected ones can."
            )
        x = x @ params[f"f_{index}_W"] - statistics[f"mean_{index}"]
        x /= np.sqrt(statistics[f"variance_{index}"].astype(float) + EPSILON)
        x = x + params[f"f_{index}_b"] if level.biased else x
        x = x * params[f"f_{index}_c"] if level.scaled else x
        if level is levels[-1] or level.activation == "linear":
            continue
        if level.activation in ("relu", "leakyrelu"):
            x = x.then("Max", x * (0.1 if level.activation == "leakyrelu" else 0.0))
        else:
            x = x.cast(np.float32).then(level.activation.capitalize()).cast(float)
    return x


def _numbers(task: Regression, outputs: Value, network: Network) -> list[Value]:
    """As `Regression.answers`."""
    value, half = outputs, outputs * np.nan
    if network.encoder.architecture.num_outputs > 1:
        value, log_half = (outputs.then("Gather", np.array([at]), axis=1) for at in range(2))
        half = log_half.then("Min", 20.0).then("Exp")
    ends = [task.centre + task.spread * each for each in (value, value - half, value + half)]
    if task.power != 1:
        ends = [e.then("Max", 0.0) * e if task.power else e.then("Exp") for e in ends]
        ends[0] = (ends[0] * task.smearing).then("Min", ends[2])
    limits = -np.inf if task.lowest is None else task.lowest, task.highest or np.inf
    return [(each - task.shift).then("Clip", *limits) for each in ends]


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


def _features(graph: Graph, preprocessor: Preprocessor) -> Value:
    featurizer, parts, places = cast(CyclicTableFeaturizer, preprocessor.featurizer), [], []
    numbers, of_numbers = [], []
    for name, own in _used_columns(preprocessor).items():
        if not (categories := _kind(preprocessor, name)):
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
    joined = graph.op("Concat", *parts, axis=1)
    return joined.then("Gather", np.argsort(places + of_numbers), axis=1).cast(float)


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


def _largest_gap(model: Model, content: bytes) -> float:
    """On rows like those of training, with some blanks and some categories that it lacked."""
    import onnxruntime

    preprocessor, rng = model.preprocessor, np.random.RandomState(0)
    featurizer = cast(TableFeaturizer, preprocessor.featurizer)
    rows, inputs = np.full((_ROWS_CHECKED, preprocessor.layout.shape[0]), np.nan), {}
    for name, (first, *_) in _used_columns(preprocessor).items():
        if isinstance(categories := _kind(preprocessor, name), tuple):
            codes = rng.randint(len(categories) + 1, size=len(rows))
            inputs[name] = np.array([*categories, ""], object)[codes, None]
            values = np.where(codes < len(categories), codes, np.nan)
        else:
            usual = featurizer.offset[first] + featurizer.centre[first]
            values = usual + featurizer.spread[first] * rng.standard_t(4, len(rows)) / 2
            values[rng.rand(len(rows)) < 0.1] = featurizer.equals[first]  # A blank, or a tick.
            inputs[name] = (values := values.astype(float if categories else np.float32))[:, None]
        rows[:, featurizer.source[first]] = values
    ours = model.answers(featurizer.apply(rows))
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    theirs = session.run(None, inputs)
    if isinstance(preprocessor.task, Regression):
        gaps = abs(np.hstack(theirs) - ours) / (
            np.nanstd(ours) + abs(ours - ours[:, 0].mean()) + 1e-12
        )
        return float(gaps[~np.isnan(ours)].max())
    return float(abs(theirs[1] - ours).max())
