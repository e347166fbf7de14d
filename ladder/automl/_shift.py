"""How the labelled rows differ from the others: in their classes' shares, or in their columns."""

import math
from collections.abc import Sequence

import numpy as np

from ladder.automl._subjects import FEWEST_SUBJECTS, count_runs, effective_count
from ladder.base import BadInput, listed, suggest
from ladder.data import sketch
from ladder.features import Dataset

_ROWS_COMPARED, _MOST_FEATURES = 2000, 2000
#: The least gap between two cumulative distributions that matters, and the rate of false alarms.
_LEAST_GAP, _FALSE_ALARMS = 0.2, 0.002


def by_class(
    setting: str, entries: Sequence[str], classes: Sequence[str | int]
) -> dict[int, float]:
    """The numbers of a setting such as `cat=9,dog=1`, by the class's place."""
    names, given = list(map(str, classes)), {}
    if entries and not names:
        raise BadInput(f"`{setting}` needs classes, which these labels are not. Leave it out.")
    for place, entry in enumerate(entries):
        name, named, number = entry.rpartition("=")
        name = name.strip() if named else names[min(place, len(names) - 1)]
        if name not in names or number == "auto":
            raise BadInput(f"`{setting}`: there is no class {name!r}. {suggest(name, names)}")
        given[names.index(name)] = float(number)
    return given


def stated_shares(prior: Sequence[str], classes: Sequence[str | int]) -> np.ndarray | None:
    """From the setting `class_prior`; None if that is unset or `auto`."""
    if not prior or (classes and list(prior) == ["auto"]):
        return None
    given = {} if classes and "auto" in prior else by_class("class_prior", prior, classes)
    if len(given) != len(classes) or len(prior) != len(classes):
        raise BadInput(f"`class_prior` needs one share for each of the classes {listed(classes)}.")
    shares = np.array([given[place] for place in range(len(classes))])
    return shares / shares.sum()


def likeliest_shares(answers: np.ndarray, label_shares: np.ndarray) -> np.ndarray:
    """From the probabilities of unlabelled rows, by the EM of Saerens et al. (2002)."""
    shares = label_shares
    for _ in range(100):
        weighted = answers * shares / label_shares
        counts = (weighted / weighted.sum(axis=1, keepdims=True)).sum(axis=0) + 1
        shares = counts / counts.sum()
    return shares


def shares_differ(labels: np.ndarray, held: np.ndarray, pool: np.ndarray, count: float) -> bool:
    """Whether the answers for unlabelled rows name the classes in other shares than held-out ones.

    `count` is how many independent rows the held-out ones are worth.
    """
    from scipy.special import chdtrc

    width = pool.shape[1]
    ours, theirs = (np.bincount(a.argmax(axis=1), minlength=width) / len(a) for a in (held, pool))
    both = (ours * count + theirs * len(pool)) / (count + len(pool))
    statistic = (np.square(ours - theirs) / (both + 1 / count)).sum() / (1 / count + 1 / len(pool))
    # Equal counts are hardly chance, so they need less to confirm them.
    are_equal = np.ptp(np.bincount(labels, minlength=width)) <= 1
    return chdtrc(width - 1, statistic) < (0.01 if are_equal else 0.001)


def are_first_rows(dataset: Dataset, rows: np.ndarray) -> bool:
    """Whether the labels are a few blocks of a table, as its first rows are."""
    return dataset.preprocessor.is_table and count_runs(rows) < FEWEST_SUBJECTS


def what_differs(
    dataset: Dataset, rows: np.ndarray, subjects: np.ndarray, pool: np.ndarray, weights: np.ndarray
) -> str:
    """In words, if the labelled rows with these weights cannot stand for the `pool`."""
    if len(pool) < 20:
        return ""
    rng, preprocessor = np.random.RandomState(0), dataset.preprocessor
    some = rng.permutation(np.flatnonzero(weights))[:_ROWS_COMPARED]
    pool = rng.permutation(pool)[:_ROWS_COMPARED]
    x = sketch(dataset.features, np.r_[rows[some], pool], _MOST_FEATURES)
    # Kolmogorov and Smirnov's test, of each feature.
    steps = np.r_[weights[some] / weights[some].sum(), np.full(len(pool), -1 / len(pool))]
    order = np.argsort(x, axis=0)
    changes = np.diff(np.take_along_axis(x, order, axis=0), axis=0) > 0
    gaps = (abs(steps[order].cumsum(axis=0)[:-1]) * changes).max(axis=0)
    subjects = subjects[some]
    count = effective_count(subjects, weights[some])
    size = len(some) / effective_count(subjects)
    others = min(len(pool), (len(dataset.labels) - len(rows)) / size)
    noise = math.sqrt(
        math.log(2 * len(gaps) / _FALSE_ALARMS) / 2 * (1 / count + 1 / max(others, 1))
    )
    if gaps.max() <= max(noise, _LEAST_GAP):
        return ""
    if not preprocessor.is_table or len(gaps) < preprocessor.input_shape[0]:
        return "their values lie otherwise"
    worst = {n: gaps[own].max(initial=0) for n, own in preprocessor.features_by_column().items()}
    names = [n for n in sorted(worst, key=lambda n: -worst[n]) if worst[n] > max(noise, _LEAST_GAP)]
    return f"they have other values of {listed(list(map(repr, names)), 4)}"
