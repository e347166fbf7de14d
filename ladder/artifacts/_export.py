"""A table's model as one ONNX file, from raw cells to answers, checked before it is written."""

import importlib.util
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from ladder.artifacts._model import Model
from ladder.artifacts._onnx_graph import Graph, Value
from ladder.artifacts._onnx_learners import blended
from ladder.base import VERSION, BadInput, listed, logger
from ladder.features import Codec, RobustTableFeaturizer, TableFeaturizer
from ladder.io import loosely
from ladder.storage import make_writable_folder, write_file
from ladder.tasks import Regression

#: In probabilities, or in standard deviations of the labels.
_TOLERANCE = 1e-4
_ROWS_CHECKED = 300
_FARTHEST = 1e6


def export_onnx(model: Model, path: Path) -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise BadInput('Exporting needs an extra: pip install "ladder-jax[onnx]".')
    codec, graph = model.codec, Graph()
    _refuse_what_cannot_be_exported(model)
    answers = blended(model.blend, _features(graph, codec), codec.task.num_outputs)
    if isinstance(task := codec.task, Regression):
        number, half = answers
        for name, value in {
            "prediction": number,
            "lower": number - half,
            "upper": number + half,
        }.items():
            graph.output(name, value * task.spread + task.centre, float, 1)
    else:
        are_numbers = all(isinstance(name, int) for name in codec.classes)
        names = np.array(codec.classes, np.int64 if are_numbers else object)
        best = answers[0].then("ArgMax", axis=1, keepdims=0)
        graph.output("label", best.index_into(names), np.int64 if are_numbers else str)
        graph.output("probabilities", answers[0].cast(np.float32), np.float32, len(names))
    about = {"format_version": "1", "ladder": VERSION, "classes": json.dumps(codec.classes)}
    gap = _largest_gap(model, content := graph.to_bytes(about))
    if not gap <= _TOLERANCE:
        raise BadInput(
            f"The ONNX graph differs from the model by {gap:.2g}, so nothing is written. Hand over "
            "model.h5 itself, or train with other `learners`."
        )
    make_writable_folder(path.parent)
    write_file(path, content)
    logger.info(
        f"Wrote {path}. On {_ROWS_CHECKED} made-up rows, it is within {gap:.1g} of the model."
    )


def _refuse_what_cannot_be_exported(model: Model) -> None:
    codec = model.codec
    if not codec.is_table or not model.preprocessing.is_identity:
        what = "whitened or normalised rows" if codec.is_table else f"the kind {codec.kind!r}"
        raise BadInput(f"Only a model of a table can be exported, and this one reads {what}.")
    featurizer, used = cast(TableFeaturizer, codec.featurizer), _used_columns(codec)
    outputs = ("label", "probabilities") if codec.classes else ("prediction", "lower", "upper")
    faults = {
        "hold dates, text or photos, which ONNX cannot read": [
            n for n in used if isinstance(_kind(codec, n), str)
        ],
        "have more digits than a float32 input holds": [
            n
            for n, own in used.items()
            if featurizer.offset[own[own < len(featurizer.offset)]].any()
        ],
        "have the name of an output": [name for name in used if name in outputs],
    }
    for fault, names in faults.items():
        if names:
            raise BadInput(
                f"The columns {listed(list(map(repr, names)))} {fault}, so the model cannot be "
                "exported. Hand over model.h5 itself, or train with them in `ignore_columns`."
            )


def _used_columns(codec: Codec) -> dict[str, np.ndarray]:
    return {name: own for name, own in codec.features_by_column().items() if len(own)}


def _kind(codec: Codec, name: str) -> tuple[str, ...] | str | None:
    return (codec.table or {}).get(name)


def _features(graph: Graph, codec: Codec) -> Value:
    featurizer, parts, places = cast(TableFeaturizer, codec.featurizer), [], []
    numbers, of_numbers = [], []
    for name, own in _used_columns(codec).items():
        if not (categories := _kind(codec, name)):
            numbers.append(graph.input(name, np.float32))
            of_numbers += own.tolist()
            continue
        # Each category's features are looked up; the last row is a blank's.
        rows = np.full((len(categories) + 1, codec.layout.shape[0]), np.nan)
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
        figures[:, featurizer.bent] = [*featurizer.limits, *featurizer.moments]
        low, high, mean, deviation = figures[:, own]
        curved = x.then("Sign") * (x.then("Abs") + (x * x + 1).then("Sqrt")).then("Log")
        curved = (curved.then("Max", low).then("Min", high) - mean) / deviation
        x = graph.op("Where", np.isin(own, featurizer.bent), curved, x)
    is_ticked = cells.then("Equal", graph.constant(equals.astype(np.float32))).cast(float)
    return graph.op("Where", np.isnan(equals), x, is_ticked).cast(np.float32)


def _largest_gap(model: Model, content: bytes) -> float:
    """On rows like those of training, with some blanks and some categories that it lacked."""
    import onnxruntime

    codec, rng = model.codec, np.random.RandomState(0)
    featurizer = cast(TableFeaturizer, codec.featurizer)
    rows, inputs = np.full((_ROWS_CHECKED, codec.layout.shape[0]), np.nan), {}
    for name, (first, *_) in _used_columns(codec).items():
        if categories := _kind(codec, name):
            codes = rng.randint(len(categories) + 1, size=len(rows))
            inputs[name] = np.array([*categories, ""], object)[codes, None]
            values = np.where(codes < len(categories), codes, np.nan)
        else:
            usual = featurizer.offset[first] + featurizer.centre[first]
            values = usual + featurizer.spread[first] * rng.standard_t(4, len(rows)) / 2
            values[rng.rand(len(rows)) < 0.1] = featurizer.equals[first]  # A blank, or a tick.
            inputs[name] = (values := values.astype(np.float32))[:, None]
        rows[:, featurizer.source[first]] = values
    ours = model.answers(featurizer.apply(rows))
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    theirs = session.run(None, inputs)
    if isinstance(task := codec.task, Regression):
        gaps = abs((np.hstack(theirs) - task.centre) / task.spread - ours)
        return float(gaps[~np.isnan(ours)].max())
    return float(abs(theirs[1] - ours).max())
