"""Reads what a report shows of a run. It takes no lock, so the run may be in progress."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, StateDict
from ladder.data import take
from ladder.extensions import newest_good
from ladder.runs import RunFolder, Trainer, labeled_answers, make_plan, parts_in, rows_of

_EXAMPLES = 10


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


def view_of(folder: RunFolder) -> RunView:
    stored = folder.read()
    assert stored is not None
    view = RunView(str(folder.path), stored.settings, _read_log(folder.log))
    try:
        folder.require_data_files(stored)
        plan = make_plan(stored.settings, chosen={}, features_version=stored.features_version)
        folder.refuse_other_data(stored, plan.source.fingerprint)
        trainer = Trainer(plan)
        if model := folder.finished_model(plan):
            view.status = "finished"
        elif trainer.network and (found := newest_good(folder.checkpoints)):
            trainer.network.loop.algorithm.load_state_dict(found[1]["algorithm"])
            model = trainer.model({})
        else:
            raise BadInput(f"{folder.checkpoints} holds no checkpoint yet.")
        view.classes = model.codec.classes
        view.scored_on, view.confusion = _confusion(trainer, model)
        view.examples = _examples(trainer, model)
    except BadInput as error:
        view.obstacle = str(error)
    return view


def _read_log(path: Path) -> list[StateDict]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # The run may be writing its last line just now.
            rows.append(json.loads(line))
    return rows


def _confusion(trainer: Trainer, model: Model) -> tuple[str, np.ndarray]:
    plan, size = trainer.plan, len(model.codec.classes)
    if test_data := plan.config.files.test_data:
        name, parts = "test", parts_in(model, test_data, plan.config.reading)
    else:
        name = (
            "test" if plan.source.examples.test else "valid" if len(plan.split.valid) else "train"
        )
        parts = rows_of(plan.source, plan.split, name)
    counts = np.zeros((size + 1, size), int)  # The last row is for classes that training lacked.
    for answers, labels in labeled_answers(model, parts):
        np.add.at(counts, (labels, answers.argmax(1)), 1)
    described = {"valid": "validation", "train": "labelled training"}.get(name, name)
    return described, counts if counts[-1].any() else counts[:-1]


def _examples(trainer: Trainer, model: Model) -> dict[str, np.ndarray] | None:
    plan = trainer.plan
    if trainer.network is None or plan.config.methods.whiten_inputs:
        return None
    ladder = trainer.network.learner.ladder
    if 0 not in ladder.architecture.costed:
        return None
    x = take(trainer.data.x, plan.split.train[: plan.config.schedule.batch_size])
    params = model.blend.members[0].predictor.to_arrays()["params"]
    inputs = jax.jit(lambda *given: ladder.activations(*given)[0])(params, x, jax.random.key(0))
    return {
        name: np.asarray(getattr(inputs, name)[:_EXAMPLES])
        for name in ("corrupted", "denoised", "clean")
    }
