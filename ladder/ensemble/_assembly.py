"""Weighs the learners into a blend, and scores that on labels which its weights have not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ladder.base import StateDict
from ladder.config import BlendSettings
from ladder.data import subset
from ladder.ensemble._blend import Blend, Member, corrected, disagreement, pooled, with_interval
from ladder.ensemble._estimate import Trial, findings_of
from ladder.ensemble._folds import Folds
from ladder.ensemble._priors import likeliest_shares, stated_shares
from ladder.ensemble._weights import Rule, factors, powers, shares, twin_shares
from ladder.learners import Inference, Predictor, TrainingData
from ladder.tasks import Classification

_COVERAGE = 0.9
_ROWS_FOR_SHARES = 5000


class Candidate(NamedTuple):
    """A fitted learner: what it would add to a model, and its answers for the held-out rows."""

    name: str
    predictors: Sequence[Predictor]
    held_out: np.ndarray
    uses_unlabeled_rows: bool
    span: tuple[int, int] | None = None


class HeldOut(NamedTuple):
    """The blend's answers for labelled rows, by learners and weights that never saw the label."""

    rows: np.ndarray
    targets: np.ndarray
    answers: np.ndarray


def blend_of(
    candidates: Sequence[Candidate],
    data: TrainingData,
    folds: Folds,
    settings: BlendSettings,
    inference: Inference,
) -> tuple[Blend, StateDict, HeldOut]:
    """The blend, and whatever held-out labels say of its error."""
    targets, each = data.y[folds.held_rows], np.array([c.held_out for c in candidates])
    has_classes = isinstance(data.task, Classification)
    rule: Rule = factors if len({c.span for c in candidates}) > 1 else shares
    if has_classes:
        rule = powers if settings.learners else twin_shares
    product, weights = rule is powers and bool(folds.count), rule(each, targets)
    members = [
        Member(predictor, float(weight / len(candidate.predictors)), candidate.span)
        for candidate, weight in zip(candidates, weights, strict=True)
        for predictor in candidate.predictors
    ]
    blend = Blend(members, product)
    if settings.class_prior:
        blend = replace(blend, odds=_odds(blend, data, settings.class_prior, inference))
    elif not has_classes and len(targets):
        blend = replace(blend, margin=_margin(each, weights, targets, rule, folds))

    def answers_of(chosen: list[bool]) -> np.ndarray:
        mixed = _crossed(each[chosen], targets, rule, folds)
        return corrected(mixed, blend.odds) if has_classes else mixed

    supervised = [not candidate.uses_unlabeled_rows for candidate in candidates]
    has_unlabeled = len(np.setdiff1d(data.split.train, data.split.labeled)) > 0
    answers = answers_of([True] * len(candidates))
    trial = Trial(
        targets,
        answers,
        answers_of(supervised) if has_unlabeled and len(set(supervised)) > 1 else None,
        {c.name: c.held_out for c in candidates},
        weights / weights.sum(),
        blend.odds,
    )
    if not has_classes:
        answers = with_interval(answers, disagreement(each, weights), blend.margin)
    findings = findings_of(trial, data.task) if folds.count else {}
    return blend, findings, HeldOut(folds.held_rows, targets, answers)


def _crossed(each: np.ndarray, targets: np.ndarray, rule: Rule, folds: Folds) -> np.ndarray:
    """Each fold is mixed by weights chosen without it, so choosing flatters nothing."""
    mixed = np.zeros(each.shape[1:])
    places = np.arange(len(targets))
    halves = [places % 2 == 0, places % 2 == 1]  # A single fold has no others to choose by.
    for own in folds.held_masks if len(folds.held_masks) > 1 else halves:
        weights = rule(each[:, ~own], targets[~own])
        mixed[own] = pooled(each[:, own], weights, product=rule is powers)
    return mixed


def _margin(
    each: np.ndarray, weights: np.ndarray, targets: np.ndarray, rule: Rule, folds: Folds
) -> tuple[float, float]:
    """A conformal interval, which is wider where the learners disagree."""
    errors = abs(_crossed(each, targets, rule, folds)[:, 0] - targets)
    spread = disagreement(each, weights)[:, 0]
    base = spread.mean() + errors.mean() / 2 + 1e-9
    rank = min(len(errors), math.ceil(_COVERAGE * (len(errors) + 1)))
    factor = float(np.sort(errors / (base + spread))[rank - 1])
    return float(factor * base), factor if len(each) > 1 else 0.0


def _odds(
    blend: Blend, data: TrainingData, prior: Sequence[str], inference: Inference
) -> np.ndarray:
    names, split = cast(Classification, data.task).names, data.split
    counts = np.bincount(data.y[split.labeled], minlength=len(names)).clip(1)
    if (wanted := stated_shares(prior, names)) is None:
        others = np.setdiff1d(split.train, split.labeled)
        rows = np.sort(np.random.RandomState(0).permutation(others)[:_ROWS_FOR_SHARES])
        if not len(rows):
            return np.ones(len(names))
        answers = blend.predict(subset(data.x, rows), inference)
        wanted = likeliest_shares(answers, counts / counts.sum())
    return wanted * counts.sum() / counts
