"""Fitted learners, and how their answers are put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ladder.base import BadInput
from ladder.data import ComputedRows, Rows, take
from ladder.learners import Inference, Predictor, softmax

#: Shared by all classes, this is added to a learner's probabilities, so that none has a veto.
FLOOR = 1e-3


class Member(NamedTuple):
    predictor: Predictor
    weight: float = 1.0
    #: The start and end of the features that it reads, if not all.
    span: tuple[int, int] | None = None

    def view(self, x: Rows) -> Rows:
        if self.span is None:
            return x
        start, stop = self.span
        return ComputedRows((x.shape[0], stop - start), lambda rows: take(x, rows)[:, start:stop])


@dataclass(frozen=True, eq=False)
class Blend:
    """For classes it gives probabilities; for a number, that and the ends of its interval.

    Attributes:
        product: Whether probabilities are multiplied, each to the power of its weight, and not
            averaged. The weights then calibrate too.
        odds: For each class, a factor that corrects for the share of the labels that it had.
        margin: Half an interval is `margin[0] + margin[1] *` the members' disagreement.
    """

    members: Sequence[Member]
    product: bool = False
    odds: np.ndarray | None = None
    margin: tuple[float, float] = (np.nan, np.nan)

    def predict(self, x: Rows, inference: Inference) -> np.ndarray:
        each = np.asarray([m.predictor.predict(m.view(x), inference) for m in self.counted], float)
        if not np.isfinite(each).all():
            raise BadInput(
                "The network overflows on some rows, whose values lie far outside those that it "
                "was trained on. Check their units."
            )
        weights = np.array([member.weight for member in self.counted])
        mixed = pooled(each, weights, product=self.product)
        if mixed.shape[1] > 1:
            return corrected(mixed, self.odds)
        return with_interval(mixed, disagreement(each, weights), self.margin)

    def features(self, x: Rows, inference: Inference) -> np.ndarray:
        """Those that the networks have learnt; without a network, the inputs."""
        learnt = [member.predictor.features(member.view(x), inference) for member in self.counted]
        return np.hstack(learnt) if self.num_features else np.array(x).reshape(x.shape[0], -1)

    @property
    def num_features(self) -> int:
        return sum(member.predictor.num_features for member in self.counted)

    @property
    def counted(self) -> list[Member]:
        return [member for member in self.members if member.weight]


def evidence(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + FLOOR / probabilities.shape[-1])


def pooled(each: np.ndarray, weights: np.ndarray, *, product: bool) -> np.ndarray:
    """One answer for each row, from answers of shape (members, rows, outputs)."""
    if product:
        return softmax(np.tensordot(weights, evidence(each), 1))
    return np.tensordot(weights, each, 1)


def corrected(probabilities: np.ndarray, odds: np.ndarray | None) -> np.ndarray:
    weighted = probabilities if odds is None else probabilities * odds
    return weighted / weighted.sum(axis=1, keepdims=True)


def disagreement(each: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted standard deviation of the members' numbers, of shape (rows, 1)."""
    shares = weights / weights.sum()
    return np.sqrt(np.tensordot(shares, np.square(each - np.tensordot(shares, each, 1)), 1))


def with_interval(
    numbers: np.ndarray, spread: np.ndarray, margin: tuple[float, float]
) -> np.ndarray:
    half = margin[0] + margin[1] * spread
    return np.hstack([numbers, numbers - half, numbers + half])
