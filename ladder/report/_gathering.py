"""Reads what a report shows of a run. It takes no lock, so the run may be in progress."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, StateDict, only_messages_from
from ladder.data import take
from ladder.extensions import newest_good
from ladder.labelling import Study
from ladder.report._answers import Answers, answers_for
from ladder.runs import RunFolder, Trainer, data_of, labeled_answers, make_plan, parts_in, rows_of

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


def view_of(folder: RunFolder) -> RunView:
    stored = folder.read()
    assert stored is not None
    view = RunView(str(folder.path), stored.settings, _read_log(folder.log))
    model, study = None, None
    with suppress(BadInput):
        if (saved := Model.load(folder.model)).training.get("own_data"):
            model, view.status = saved, saved.training.get("status", view.status)
    try:
        source, files = data_of(folder, stored)
        plan = make_plan(
            stored.settings,
            read_source=lambda *_: source,
            chosen={},
            features_version=stored.features_version,
        )
        trainer = Trainer(plan)
        if finished := folder.finished_model(plan):
            model, view.status = finished, "finished"
        elif trainer.network and (found := newest_good(folder.checkpoints)):
            trainer.network.loop.algorithm.load_state_dict(found[1]["algorithm"])
            model, view.status = trainer.model({}), "in progress"
        else:
            raise BadInput(f"{folder.checkpoints} holds no checkpoint yet.")
        study = Study(source.examples, files, plan.config.reading, model) if source.own else None
        view.examples = _examples(trainer, model)
        _score(view, trainer, model)
    except BadInput as error:
        view.obstacle = str(error)
    if model and model.training.get("own_data"):
        view.answers = answers_for(model, study)
        _estimate(view, model)
    return view


def _estimate(view: RunView, model: Model) -> None:
    """It takes the place of the error on the training labels, which says nothing."""
    findings, task = model.training.get("findings", {}), model.codec.task
    if (value := findings.get(f"estimated_{task.headline}")) is not None:
        tested = view.headline if view.scored_on != _TRAINING else ""
        view.headline = "; ".join(
            filter(None, [f"{task.wording.format(value)}, estimated", tested])
        )
        if findings.get("confusion") and not tested:
            view.classes, view.scored_on = model.codec.classes, "held-out"
            view.confusion = np.array(findings["confusion"])


def _read_log(path: Path) -> list[StateDict]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # The run may be writing its last line just now.
            rows.append(json.loads(line))
    return rows


def _score(view: RunView, trainer: Trainer, model: Model) -> None:
    plan, size = trainer.plan, len(model.codec.classes)
    if test_data := plan.config.files.test_data:
        name, parts = "test", parts_in(model, test_data, plan.config.reading)
    else:
        name = (
            "test" if plan.source.examples.test else "valid" if len(plan.split.valid) else "train"
        )
        parts = rows_of(plan.source, plan.split, name)
    with only_messages_from(logging.ERROR):
        answers, labels = map(np.concatenate, zip(*labeled_answers(model, parts), strict=True))
    task, view.scored_on = (
        model.codec.task,
        {"valid": "validation", "train": _TRAINING}.get(name, name),
    )
    error = task.wording.format(task.scores(answers, labels)[task.headline])
    view.headline = f"{error} of {len(labels):,} {view.scored_on} rows"
    if size:
        counts = np.zeros((size + 1, size), int)  # The last row is for classes new since training.
        np.add.at(counts, (labels, answers.argmax(1)), 1)
        view.classes, view.confusion = (
            model.codec.classes,
            counts if counts[-1].any() else counts[:-1],
        )


def _examples(trainer: Trainer, model: Model) -> dict[str, np.ndarray] | None:
    plan = trainer.plan
    if trainer.network is None or plan.config.methods.whiten_inputs or model.codec.contents:
        return None
    ladder = trainer.network.learner.ladder
    # Self-training moves the encoder on, and leaves the decoder behind.
    if 0 not in ladder.architecture.costed or plan.config.schedule.self_training:
        return None
    x = take(trainer.data.x, plan.split.train[: plan.config.schedule.batch_size])
    params = model.blend.members[0].predictor.to_arrays()["params"]
    inputs = jax.jit(lambda *given: ladder.activations(*given)[0])(params, x, jax.random.key(0))
    return {
        name: np.asarray(getattr(inputs, name)[:_EXAMPLES])
        for name in ("corrupted", "denoised", "clean")
    }
