"""An experiment: exactly the ladder that the settings describe, trained on the labels."""

from dataclasses import replace
from functools import partial

import numpy as np

from ladder.automl import (
    Model,
    Train,
    class_odds,
    repeated,
    training_data,
    unlabeled_answers,
)
from ladder.config import Config
from ladder.datasets import Dataset
from ladder.learners import Inference, LadderTrainer


def train_ladder(dataset: Dataset, config: Config, train: Train) -> Model:
    data, whitening = training_data(dataset, config)
    if dataset.weights is not None:
        rows = repeated(data.split.labeled, dataset.weights[data.split.labeled])
        data = replace(data, split=replace(data.split, labeled=rows))
    trainer = LadderTrainer(data, config)
    network = trainer.network(train(trainer, data))
    if prior := config.blend.class_prior:
        predict = partial(network.predict, inference=Inference.of(config))
        unlabeled = partial(unlabeled_answers, predict, data)
        network = network.shifted(np.log(class_odds(unlabeled, data, dataset, prior)))
    if config.blend.error_costs:
        data = replace(data, task=data.task.calibrated(np.empty(0), np.empty(0), config.blend))
    return Model.of(dataset, config, data, whitening, network)
