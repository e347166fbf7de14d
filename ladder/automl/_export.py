"""A model as one ONNX file, from raw cells to answers, checked before it is written."""

import importlib.util
import json
from pathlib import Path
from typing import cast

import numpy as np

from ladder.automl._licences import name_licences
from ladder.automl._model import Model
from ladder.automl._onnx_check import largest_gap
from ladder.automl._onnx_features import features, kind_of, used_columns
from ladder.automl._onnx_graph import Graph, Value
from ladder.automl._onnx_networks import tokenizer_file
from ladder.base import VERSION, BadInput, listed, logger
from ladder.features import (
    Embedding,
    TableFeaturizer,
)
from ladder.learners import Network
from ladder.model import EPSILON, Dense
from ladder.pretrained import TextNetwork
from ladder.storage import make_writable_folder, write_file
from ladder.tasks import Classification, Regression, Tags

#: A pretrained network runs in float32, whose rounding the scaling of its vectors magnifies.
_TOLERANCE, _WITH_A_NETWORK = 1e-4, 1e-3


def export_onnx(model: Model, path: Path) -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise BadInput('Exporting needs an extra: pip install "ladder-jax[onnx]".')
    preprocessor, graph = model.preprocessor, Graph()
    _refuse_what_cannot_be_exported(model)
    outputs = _network(model.network, features(graph, preprocessor))
    if isinstance(task := preprocessor.task, Regression):
        for name, value in zip(
            task.output_columns(), _numbers(task, outputs, model.network), strict=True
        ):
            graph.output(name, value, float, 1)
    elif isinstance(task, Tags):
        answers = outputs.then("Sigmoid")
        margins = answers - np.array(task.thresholds)
        best = margins.then("ReduceMax", np.array([1])).then("Min", 0.0)
        given = margins.then("GreaterOrEqual", best if task.always_one else 0.0)
        graph.output("tags", given, bool, len(task.names))
        graph.output("probabilities", answers.cast(np.float32), np.float32, len(task.names))
    else:
        costs, answers = cast(Classification, task).costs, outputs.then("Softmax")
        are_numbers = all(isinstance(name, int) for name in preprocessor.classes)
        names = np.array(preprocessor.classes, np.int64 if are_numbers else object)
        best = (answers * np.array(costs or 1.0)).then("ArgMax", axis=1, keepdims=0)
        graph.output("label", best.index_into(names), np.int64 if are_numbers else str)
        graph.output("probabilities", answers.cast(np.float32), np.float32, len(names))
    about = {"format_version": "2", "ladder": VERSION, "classes": json.dumps(preprocessor.outcomes)}
    for each in preprocessor.embeddings:
        about[f"network:{each.column}"] = each.name
        about[f"licence:{each.column}"] = each.network.files.licence or "unknown"
        if isinstance(each.network, TextNetwork):
            about[f"tokenizer:{each.column}"] = tokenizer_file(each.network)
    gap = largest_gap(model, content := graph.to_bytes(about))
    if not gap <= (_WITH_A_NETWORK if preprocessor.contents else _TOLERANCE):
        raise BadInput(
            f"The ONNX graph differs from the model by {gap:.2g}, so nothing is written. Hand over "
            "model.h5 itself."
        )
    make_writable_folder(path.parent)
    write_file(path, content)
    logger.info(f"Wrote {path}. On made-up rows, it is within {gap:.1g} of the model.")
    name_licences(preprocessor, path)


def _refuse_what_cannot_be_exported(model: Model) -> None:
    preprocessor = model.preprocessor
    model.refuse_if_private()
    if not preprocessor.is_table or not model.whitening.is_identity:
        what = (
            "whitened or normalised rows"
            if preprocessor.is_table
            else f"the kind {preprocessor.kind!r}"
        )
        raise BadInput(f"Tables, texts and photos can be exported, and this model reads {what}.")
    featurizer, used = cast(TableFeaturizer, preprocessor.featurizer), used_columns(preprocessor)
    outputs = ["tags" if isinstance(model.task, Tags) else "label", "probabilities"]
    outputs = outputs if preprocessor.outcomes else model.task.output_columns()
    faults = {
        "are read as n-grams, or in a stored form that has no graph": [
            each.column for each in preprocessor.contents if each.kind != Embedding.kind
        ],
        "have more digits than a float32 input holds": [
            n
            for n, own in used.items()
            if not kind_of(preprocessor, n)
            and featurizer.offset[own[own < len(featurizer.offset)]].any()
        ],
        "have the name of an output": [n for n in (*used, *preprocessor.spans) if n in outputs],
    }
    for fault, names in faults.items():
        if names:
            raise BadInput(
                f"The columns {listed(list(map(repr, names)))} {fault}, so the model cannot be "
                "exported. Hand over model.h5 itself, or train with them in `ignore_columns`."
            )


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
