"""Scores the blend, its distilled network and scikit-learn's trees on tables with sharp rules.

    python experiments/sharp_rules.py [--draws N] [--first-seed N]

The tables are made up: a few of 12 columns decide the label by thresholds, and the rest are noise.
Each has 3,000 rows, of which 300 are labelled, and the error is that on 5,000 new rows.
"""

import argparse
import logging
from collections.abc import Callable
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn import ensemble

from ladder.automl import choose_settings, cross_validate, training_data
from ladder.automl._distillation import distil
from ladder.automl._members import train_plainly
from ladder.base import format_table, logger
from ladder.config import Config, InMemory, ReadOptions
from ladder.datasets import read_dataset
from ladder.devices import use_compilation_cache
from ladder.learners import Inference

ROWS, LABELS, NEW_ROWS, COLUMNS = 3000, 300, 5000, 12
RULES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "a rare corner": lambda x: np.where((x[0] > 1.6) & (x[1] < 0.5) & (x[2] > -1), "rare", "usual"),
    "either of two": lambda x: np.where((x[1] > 1.7) | (x[3] > 6), "rare", "usual"),
    "a tariff": lambda x: 10.5 * (x[1] > 0.3) + 6 * (x[0] > 1) * (x[2] < 0) + x[4] + x[-1] / 2,
}


def errors_on(rule: Callable[[np.ndarray], np.ndarray], seed: int) -> dict[str, float]:
    x = np.random.RandomState(seed).randn(COLUMNS + 1, ROWS + NEW_ROWS)
    x[:COLUMNS:3] = np.exp(x[:COLUMNS:3])
    y, table = rule(x), pd.DataFrame(x[:COLUMNS].T).add_prefix("x")
    given = table[:ROWS].assign(label=pd.Series(y[:ROWS]).where(np.arange(ROWS) < LABELS))
    dataset = read_dataset(InMemory.of(given), ReadOptions()).in_key_order()
    config = Config.of(choose_settings({}, dataset))
    data, blend, estimate, _ = cross_validate(dataset, training_data(dataset, config)[0], config)
    preprocessor, task = dataset.preprocessor.with_task(data.task), data.task
    network, _ = distil(blend, data, preprocessor, config, estimate.error, train_plainly)
    new, is_number = preprocessor.transform(table[ROWS:]), y.dtype.kind == "f"

    def error(predictions: np.ndarray) -> float:
        if is_number:
            return float(np.sqrt(np.square(predictions - y[ROWS:]).mean()))
        return 100 * float((predictions != y[ROWS:]).mean())

    answers = {
        "blend": task.from_outputs(blend.predict(new)),
        "network": task.answers(network.layers(new, Inference.of(config))[1]),
    }
    errors = {name: error(task.predictions(a).to_numpy()) for name, a in answers.items()}
    for name in ("RandomForest", "ExtraTrees", "GradientBoosting"):
        peer = getattr(ensemble, name + ("Regressor" if is_number else "Classifier"))
        fitted = peer(random_state=0).fit(table[:LABELS], y[:LABELS])
        errors[name] = error(fitted.predict(table[ROWS:]))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    given, rows = parser.parse_args(), []
    logger.setLevel(logging.ERROR)
    use_compilation_cache()
    for name, rule in RULES.items():
        draws = [errors_on(rule, given.first_seed + draw) for draw in range(given.draws)]
        rows.append({"table": name} | {k: f"{fmean(d[k] for d in draws):.2f}" for k in draws[0]})
    print(format_table(rows))


if __name__ == "__main__":
    main()
