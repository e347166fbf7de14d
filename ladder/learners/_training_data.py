"""What a ladder is trained on."""

from dataclasses import dataclass

import numpy as np

from ladder.data import Rows
from ladder.datasets import Split
from ladder.tasks import Task


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Features `x` and scaled targets `y` for every row, and the part that each row plays."""

    x: Rows
    y: np.ndarray
    split: Split
    task: Task
    #: What a resumed run knows `x` and `y` by.
    fingerprint: str
