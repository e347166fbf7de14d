"""Turns the user's settings into a checked plan, before anything is written or compiled."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ladder.base import BadInput, Settings
from ladder.config import Config, ReadOptions, group_of
from ladder.datasets import Source, Split, load_source, named_shape
from ladder.features import check_whitening, newest_features_version
from ladder.learners import check_self_training, checked_ladder
from ladder.runs._choices import SEE_EVERY_LABEL, choose_settings, pretrained_for
from ladder.runs._data import SourceReader, choose_rows
from ladder.runs._lineup import check_learners


@dataclass(frozen=True)
class Plan:
    config: Config
    #: The settings that were chosen for the data rather than given.
    chosen: tuple[str, ...]
    source: Source
    split: Split
    features_version: int

    @property
    def valid_error(self) -> str:
        """The record of the log that the best weights are picked by."""
        return f"valid_{self.source.examples.codec.task.headline}"


def make_plan(
    given: Settings,
    *,
    read_source: SourceReader | None = None,
    chosen: Settings | None = None,
    features_version: int | None = None,
    check_source: Callable[[Source], None] = lambda source: None,
) -> Plan:
    """Plan a run. An earlier launch's `chosen` settings and features stand in for fresh ones."""
    version, config = features_version or newest_features_version(), Config.of(given)
    earlier = {"pretrained": pretrained_for(given)} if chosen is None else chosen
    reading = group_of(ReadOptions, {**earlier, **given})
    if read_source:
        source = read_source(reading, version)
    else:
        _check_without_data(config)
        source = load_source(
            config.rows.dataset, config.files, reading, version, config.launch.device
        )
    check_source(source)
    if chosen is None:
        chosen = choose_settings(given, source.examples) if source.own else {}
    config, codec = Config.of({**chosen, **given}), source.examples.codec
    check_learners(config, codec)
    if config.blend.has_ladder:
        checked_ladder(config.network, config.methods, codec.input_shape, codec.task.num_outputs)
        check_self_training(
            config.schedule, config.procedure, codec.input_shape, codec.task.num_outputs
        )
    if config.preprocessing.whiten_zca:
        check_whitening(config.preprocessing.whiten_zca, math.prod(codec.input_shape))
    for name in SEE_EVERY_LABEL:
        if config.procedure.folds and given.get(name):
            raise BadInput(
                f"`{name}` would let held-out labels reach the networks that `folds` scores on "
                "them, and so flatter the estimate. Give `folds=0`, or leave it out."
            )
    split = choose_rows(config.rows, config.schedule.seed, source)
    if config.procedure.needs_validation and not len(split.valid):
        fix = "Give `valid_set_size`" if source.own else "Lower `unlabeled_samples`"
        raise BadInput(f"`patience` and `weights=best` need validation rows. {fix} to leave some.")
    return Plan(config, tuple(name for name in chosen if name not in given), source, split, version)


def _check_without_data(config: Config) -> None:
    """The checks that need not wait for a file to be read."""
    files = config.files
    if files.test_data and not Path(files.test_data).exists():
        raise BadInput(f"`test_data`: there is no file {files.test_data}.")
    if files.data is not None:
        return
    of_files = ({} if files.test_data else vars(config.reading)) | {
        "unlabeled_data": files.unlabeled_data,
        "labels": files.labels,
        "effort": config.blend.effort,
    }
    for name, value in of_files.items():
        if value:
            raise BadInput(f"`{name}` describes your own file, so it needs `data`.")
    if config.blend.has_ladder:
        checked_ladder(config.network, config.methods, *named_shape(config.rows.dataset))
