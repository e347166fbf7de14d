"""FixMatch."""

from dataclasses import dataclass

from ladder.methods._method import Method, weak_and_strong
from ladder.model import Augment, Cost, ForwardPasses, cross_entropy


@dataclass(frozen=True)
class FixMatch(Method):
    """A confident answer for a weak view is the label of a strong one (Sohn et al. 2020).

    With `q` the answers for the weak view, held fixed,

        cost = mean of [max q >= threshold] * -log p(argmax q | strong(x))

    Attributes:
        weight: The weight of the cost in the loss.
        threshold: The confidence that makes an answer a label.
        strong_augment: `strong_augment(x, key)` follows the model's own `augment`. By default it is
            `RandAugment` for images, `MaskSteps` for signals and `SwapCells` for tables.
    """

    name = "strong_view_cost"

    weight: float = 1.0
    threshold: float = 0.95
    strong_augment: Augment | None = None

    def __call__(self, forward: ForwardPasses) -> Cost:
        answers, logits = weak_and_strong(forward, self.strong_augment)
        used = answers.max(axis=1) >= self.threshold
        cost = (used * cross_entropy(logits, answers.argmax(axis=1))).mean()
        return Cost(cost, self.weight, {"used_share": used.mean()})
