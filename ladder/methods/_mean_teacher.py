"""Mean Teacher."""

from dataclasses import dataclass

import jax
import optax

from ladder.base import Params, PyTree
from ladder.methods._method import Method, squared_difference, warm_up, weight_for
from ladder.model import Cost, ForwardPasses


@dataclass(frozen=True)
class MeanTeacher(Method):
    """The network should agree with an average of its past weights (Tarvainen and Valpola 2017).

    With `p` its own answers and `q` the teacher's, each under its own noise and augmentation,

        teacher = decay * teacher + (1 - decay) * weights
        cost = mean over rows and classes of (p - q)^2

    The teacher is `state["teacher"]`, which also serves as the parameters to predict with. As in
    USB, the weight rises in a line.

    Attributes:
        weight: The cost's weight after the warm-up. By default it is 50, or 1 for a number.
        warm_up_steps: The steps over which the weight rises from 0. USB takes 40% of the run.
        decay: The teacher follows about the last `1 / (1 - decay)` steps.
    """

    name, reads, needs_classes = "consistency_cost", ("corrupted_unlabeled",), False

    weight: float | None = None
    warm_up_steps: float = 0
    decay: float = 0.999

    def initial_state_for(self, params: Params, num_outputs: int) -> dict[str, PyTree]:
        return super().initial_state_for(params, num_outputs) | {"teacher": params}

    def __call__(self, forward: ForwardPasses) -> Cost:
        weights = jax.lax.stop_gradient(forward.params)
        teacher = optax.incremental_update(weights, forward.state["teacher"], 1 - self.decay)
        view_key, noise_key = jax.random.split(forward.key)
        # In half precision the weights are copies, while the teacher stays float32.
        alike = jax.tree.map(lambda leaf, other: leaf.astype(other.dtype), teacher, weights)
        teacher_pass = forward.encode(forward.view(view_key), noise_key, params=alike)
        cost = squared_difference(forward.corrupted_unlabeled.logits, teacher_pass.logits)
        weight = weight_for(teacher_pass.logits, self.weight, 50)
        return Cost(
            cost, weight * warm_up(forward.step, self.warm_up_steps), state={"teacher": teacher}
        )
