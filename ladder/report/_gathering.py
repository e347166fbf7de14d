"""Reads what a report shows of a run. It takes no lock, so the run may be in progress."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import jax
import numpy as np

from ladder.active import LabelledRun
from ladder.automl import PRIVATE_SETTINGS, Model, choose_rows, contradiction, training_data
from ladder.base import BadInput, Settings, StateDict, logger, only_messages_from
from ladder.config import Config
from ladder.data import take
from ladder.datasets import Dataset
from ladder.extensions import newest_good
from ladder.learners import LadderTrainer, ladder_for
from ladder.report._answers import Answers, answers_for
from ladder.runs import RunFolder, data_of, labeled_answers, open_model, parts_in, rows_of
from ladder.tasks import Classification

_EXAMPLES = 10
_TRAINING = "labelled training"


@dataclass
class RunView:
    name: str
    settings: Settings
    log: list[StateDict]
    status: str = "in progress"
    classes: tuple[str | int, ...] = ()
    #: Counts by true class, then by predicted class; and which rows they are of.
    confusion: np.ndarray | None = None
    scored_on: str = ""
    #: The same few inputs as `corrupted`, `denoised` and `clean`.
    examples: dict[str, np.ndarray] | None = None
    #: Why the figures that need the model are missing.
    obstacle: str = ""
    answers: Answers | None = None
    #: The error that the summary shows.
    headline: str = ""
    contradiction: str = ""
    #: That error and any estimate, as numbers under the names that `--json` gives them.
    figures: dict[str, float] = field(default_factory=dict)


def view_of(folder: RunFolder, *, with_rows: bool) -> RunView:
    stored = folder.read()
    assert stored is not None
    config, model, run = Config.of(stored.settings), None, None
    shown = {k: v for k, v in stored.settings.items() if k not in PRIVATE_SETTINGS}
    view = RunView(folder.path.resolve().name, shown, _read_log(folder.log))
    with suppress(BadInput), only_messages_from(logging.ERROR):
        model = open_model(folder.path)
        if model.config.schedule.num_epochs == config.schedule.num_epochs:
            view.status = "finished" if model.progress.status == "finished" else view.status
    try:
        dataset = data_of(folder, stored)
        if view.status != "finished" and config.is_experiment:
            model = _newest_model(folder, dataset, config)
        if model is None:
            raise BadInput(f"{folder.path} holds no model yet.")
        if model.own_data:
            with only_messages_from(logging.ERROR):
                run = LabelledRun.of_model(model, folder, {})
        if with_rows or dataset.is_built_in:
            view.examples = _examples(model, dataset, config)
        _score(view, model, dataset, config)
    except BadInput as error:
        logger.warning(error)  # It may name paths and cells, which the page must not.
        view.obstacle = "Its data have changed or gone." if model else "It has no model yet."
    if model and model.own_data:
        view.answers = answers_for(model, run, with_rows=with_rows)
        _estimate(view, model)
    return view


def _newest_model(folder: RunFolder, dataset: Dataset, config: Config) -> Model:
    if not (checkpoint := newest_good(folder.checkpoints)):
        raise BadInput(f"{folder.checkpoints} holds no checkpoint yet.")
    data, whitening = training_data(dataset, config)
    (trainer := LadderTrainer(data, config)).loop.algorithm.load_state_dict(
        checkpoint[1]["algorithm"]
    )
    return Model.of(dataset, config, data, whitening, trainer.network())


def _estimate(view: RunView, model: Model) -> None:
    """Put the model's estimate in the view, in place of any error on the training labels."""
    tested, estimate = view.headline * (view.scored_on != _TRAINING), model.estimate
    if estimate is None:
        return
    error = model.task.metric.wording.format(estimate.error or 0)
    estimated = "no estimate" if estimate.error is None else f"{error}, estimated"
    if estimate.error is not None:
        view.figures[f"estimated_{model.task.metric.name}"] = estimate.error
    view.headline = "; ".join(filter(None, [estimated, tested]))
    if not tested:
        confusion, view.scored_on = estimate.classes.get("confusion"), "held-out"
        view.classes, view.confusion = model.task.classes, confusion and np.array(confusion)
    if view.contradiction and view.answers:
        view.headline += ", which contradict the estimate"
        view.answers.sentences.insert(0, view.contradiction)


def _read_log(path: Path) -> list[StateDict]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # The run may be writing its last line just now.
            rows.append(json.loads(line))
    return rows


def _score(view: RunView, model: Model, dataset: Dataset, config: Config) -> None:
    split, task = choose_rows(config.rows, config.schedule.seed, dataset), model.task
    if test_data := config.files.test_data:
        name, parts = "test", parts_in(model, test_data, config.reading)
    else:
        name = "test" if dataset.test else "valid" if len(split.valid) else "train"
        parts = rows_of(dataset, split, name)
    with only_messages_from(logging.ERROR):
        answers, labels = map(np.concatenate, zip(*labeled_answers(model, parts), strict=True))
    view.scored_on = {"valid": "validation", "train": _TRAINING}.get(name, name)
    error = task.score(answers, labels)
    view.headline = f"{task.metric.wording.format(error)} of {len(labels):,} {view.scored_on} rows"
    if name != "train":
        view.figures[f"{name}_{task.metric.name}"] = error
    view.contradiction = contradiction(model.estimate, error, len(labels)) * (name == "test")
    if task.classes:
        # The last row is for classes new since training.
        counts = np.zeros((task.num_outputs + 1, task.num_outputs), int)
        np.add.at(counts, (labels, cast(Classification, task).decisions(answers)), 1)
        view.classes, view.confusion = task.names, counts if counts[-1].any() else counts[:-1]


def _examples(model: Model, dataset: Dataset, config: Config) -> dict[str, np.ndarray] | None:
    # No examples are shown after self-training, which changes the encoder but not the decoder, nor
    # for whitened inputs.
    hidden = config.methods.whiten_inputs or config.schedule.self_training
    if not config.is_experiment or hidden or model.preprocessor.contents:
        return None
    ladder = ladder_for(config.network, model.preprocessor.input_shape)
    if 0 not in ladder.architecture.costed:
        return None
    rows = choose_rows(config.rows, config.schedule.seed, dataset).train
    x = model.whitening.apply(take(dataset.features, rows[: config.schedule.batch_size]))
    first = jax.jit(lambda *given: ladder.activations(*given)[0])
    inputs = first(model.network.params, x, jax.random.key(0))
    return {
        name: np.asarray(getattr(inputs, name)[:_EXAMPLES])
        for name in ("corrupted", "denoised", "clean")
    }
