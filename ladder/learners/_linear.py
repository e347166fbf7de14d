"""A linear model of a number, whose penalty the labels choose."""

from dataclasses import dataclass

import numpy as np

from ladder.learners._direct import ArrayPredictor, DirectLearner


@dataclass(frozen=True, eq=False)
class LinearPredictor(ArrayPredictor):
    kind = "linear"
    slopes: np.ndarray
    bias: np.ndarray

    def answers(self, x: np.ndarray) -> np.ndarray:
        return x @ self.slopes + self.bias


class LinearLearner(DirectLearner):
    name, most_labels, tasks = "linear", 2000, ("regression",)

    def fit_once(self, x: np.ndarray, targets: np.ndarray) -> LinearPredictor:
        from sklearn.linear_model import BayesianRidge

        model = BayesianRidge().fit(x, targets[:, 0])
        return LinearPredictor(model.coef_[:, None], np.array([model.intercept_]))
