"""What is predicted: a task turns labels into targets, scores answers and words them."""

from ladder.tasks._classification import AnyLabel, Classification
from ladder.tasks._labels import PLACEHOLDERS, canonical_label, is_unlabeled, says_no_label
from ladder.tasks._registry import TASKS, find_task
from ladder.tasks._regression import Regression
from ladder.tasks._tags import MAX_TAGS, NO_TAG, Tags, f1_percent
from ladder.tasks._task import Categorical, Task, sigmoid, softmax
from ladder.tasks._whole_numbers import are_quantities, whole_labels
