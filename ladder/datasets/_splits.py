"""The choice of training, labelled and validation rows, as the original program makes it."""

from dataclasses import dataclass

import numpy as np

from ladder.base import BadInput, whole_number

_DEFAULT_TRAINING_ROWS = 50_000


@dataclass(frozen=True)
class Split:
    """Row numbers. `labeled` is part of `train`, and `valid` shares no row with either."""

    train: np.ndarray
    labeled: np.ndarray
    valid: np.ndarray


def split_rows(
    labels: np.ndarray,
    num_classes: int,
    *,
    dseed: int,
    labeled_samples: int | None,
    unlabeled_samples: int | None,
    valid_set_size: int,
) -> Split:
    """Shuffle the rows by `dseed` (0 keeps their order), and divide them.

    The first `unlabeled_samples` are for training, and each class's earliest among those keep
    their labels, in equal numbers. The rest, in ascending order, are for validation.
    """
    total = len(labels)
    if whole_number("`dseed`", dseed, 0) >= 2**32:
        raise BadInput(f"`dseed` (by default, `seed`) must be below {2**32}, not {dseed}.")
    if unlabeled_samples is None:
        unlabeled_samples = min(_DEFAULT_TRAINING_ROWS, total)
    if whole_number("`unlabeled_samples`", unlabeled_samples, 1) > total:
        raise BadInput(
            f"`unlabeled_samples` is {unlabeled_samples}, but the data set has {total} training "
            f"rows. Ask for {total} or fewer."
        )
    order = np.arange(total)
    if dseed:
        np.random.RandomState(dseed).shuffle(order)
    train = order[:unlabeled_samples]
    valid = np.sort(order[unlabeled_samples:])[
        : whole_number("`valid_set_size`", valid_set_size, 0)
    ]
    if labeled_samples is None or (labeled_samples == len(train) and (labels[train] >= 0).all()):
        return Split(train, train, valid)
    return Split(train, _balanced(train, labels, num_classes, labeled_samples), valid)


def _balanced(train: np.ndarray, labels: np.ndarray, num_classes: int, count: int) -> np.ndarray:
    per_class, spare = divmod(whole_number("`labeled_samples`", count, 1), num_classes)
    classes = np.asarray(labels).reshape(-1)[train]
    members = [train[classes == number] for number in range(num_classes)]
    available = min(map(len, members))
    if spare or per_class > available:
        if count > len(train):
            cause = f"but there are only {len(train)} training rows"
        elif per_class > available:
            cause = (
                f"which needs {per_class} training rows of each class, "
                f"but the rarest has {available}"
            )
        else:
            cause = f"a total that the {num_classes} classes cannot share equally"
        # Only counts that would be accepted are offered.
        nearest = sorted({min(n, available) for n in (per_class, per_class + 1)} - {0})
        choices = [f"`labeled_samples={n * num_classes}` for {n} of each class" for n in nearest]
        everything = f"`labeled_samples={len(train)}`" if (classes >= 0).all() else "none"
        choices.append(f"{everything} for all the labels")
        raise BadInput(f"`labeled_samples` is {count}, {cause}. Give {', or '.join(choices)}.")
    return np.concatenate([rows[:per_class] for rows in members])
