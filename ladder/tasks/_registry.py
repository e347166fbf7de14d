"""The tasks, and the one that some labels call for."""

from ladder.table import Column
from ladder.tasks._classification import Classification
from ladder.tasks._regression import Regression
from ladder.tasks._tags import Tags
from ladder.tasks._task import LabelEvidence, Task

#: The first that recognises the labels is taken. The last takes any.
TASKS: dict[str, type[Task]] = {task.kind: task for task in (Regression, Tags, Classification)}


def find_task(labels: Column, evidence: LabelEvidence) -> tuple[Task, str]:
    """Return the task that the options name or the labels call for, and the reason for it."""
    options = evidence.options
    if kind := options.task or (Tags.kind if options.label_separator else None):
        return TASKS[kind].of(labels, evidence), "the settings say so"
    reasons = ((task, task.recognise(labels, evidence)) for task in TASKS.values())
    task, reason = next((task, reason) for task, reason in reasons if reason)
    return task.of(labels, evidence), reason
