"""The tasks that a model file may name."""

from ladder.tasks._classification import Classification
from ladder.tasks._regression import Regression
from ladder.tasks._task import Task

TASKS: dict[str, type[Task]] = {task.kind: task for task in (Classification, Regression)}
