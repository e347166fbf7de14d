"""Fits the learners that need no main loop, and keeps each in the run's folder once it is done."""

import functools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ladder import storage
from ladder.base import BadInput
from ladder.config import Config
from ladder.data import digest_of
from ladder.devices import is_primary
from ladder.ensemble import Candidate, Folds
from ladder.features import Codec
from ladder.learners import DIRECT_LEARNERS, PREDICTORS, Inference, Sample, TrainingData, one_thread
from ladder.runs._lineup import part_of

_FORMAT = storage.Format("ladder-learner", 1)
_DILIGENCE = {"quick": 0.4, "best": 2.5}


def fit_direct_learners(
    config: Config,
    codec: Codec,
    data: TrainingData,
    folds: Folds,
    inference: Inference,
    store: Path | None,
) -> Iterator[Candidate]:
    """Each is fitted once for each fold, to be judged, and then on all the labels, to be kept.

    A column of texts or photos gets learners of its own, so that its hundreds of features cannot
    drown the table's few.
    """
    if not (names := [name for name in config.blend.learners if name != "ladder"]):
        return
    label_sets = [*folds.label_sets[: len(folds.held_masks)], data.split.labeled]
    seed, diligence = config.schedule.seed, _DILIGENCE.get(config.blend.effort or "", 1.0)
    spans = {column: span if len(codec.spans) > 1 else None for column, span in codec.spans.items()}
    rows = [each.tolist() for each in (data.split.train, *label_sets)]
    identity = digest_of(data.fingerprint, rows, seed, diligence, repr(config.preprocessing))

    @functools.cache
    def sample_of(column: str | None) -> Sample:
        return Sample(data, spans[column], seed, diligence, part_of(column))

    def fitted(name: str, column: str | None) -> Candidate:
        path = store and store / f"{name}-{list(spans).index(column)}.h5"
        kind, span = DIRECT_LEARNERS[name], spans[column]
        title = f"{name} of {column!r}" if span and column else name
        with suppress(BadInput):
            if path and (kept := storage.load(path, _FORMAT))["identity"] == identity:
                predictor = PREDICTORS[kept["kind"]].from_arrays(kept, config.network, ())
                return Candidate(
                    title, [predictor], kept["held_out"], kind.uses_unlabeled_rows, span
                )
        (learner := kind(sample_of(column), label_sets)).fit()
        *judged, predictor = learner.predictors()[name]
        held_out = folds.answers(judged, inference, span)
        if path and is_primary():
            path.parent.mkdir(exist_ok=True)
            about = {"identity": identity, "kind": predictor.kind, "held_out": held_out}
            storage.save(path, _FORMAT, predictor.to_arrays() | about)
        return Candidate(title, [predictor], held_out, kind.uses_unlabeled_rows, span)

    for name in names:
        for column in _columns_for(name, codec):
            with one_thread():
                candidate = fitted(name, column)
            yield candidate


def _columns_for(learner: str, codec: Codec) -> list[str | None]:
    """The parts that it is good at; or all, if it was asked for though it is good at none."""
    suited = [column for column in codec.spans if part_of(column) in DIRECT_LEARNERS[learner].parts]
    return suited or list(codec.spans)
