import jax
import numpy as np
import pytest

from ladder import BadInput
from ladder.model import CrossEntropy, Ladder


def random_stack(rng):
    def word():
        filters, size, stride = rng.randint(1, 4), rng.randint(1, 6), rng.randint(1, 4)
        words = [f"convv:{filters}:{size}:{stride}", f"convf:{filters}:{size}:{stride}:1"]
        words += [f"maxpool:{stride}:{size}", f"maxpool:{size}:{size}", "globalmeanpool", "fc:3"]
        return str(rng.choice(words, p=[0.3, 0.25, 0.2, 0.15, 0.05, 0.05]))

    shape = (rng.randint(1, 3), *(2 * rng.randint(1, 10, rng.randint(1, 3)) + 1).tolist())
    return shape, [word() for _ in range(rng.randint(1, 5))]


def test_random_stacks_have_their_declared_shapes_or_are_refused():
    rng, built, refused = np.random.RandomState(0), 0, 0
    for _ in range(50):
        shape, layers = random_stack(rng)
        try:
            decoder, costs = str(rng.choice(["comparison_g3", "relu"])), [1] * (len(layers) + 1)
            model = Ladder(shape, layers, decoder=decoder, denoising_costs=costs)
        except BadInput as error:
            assert str(error).startswith("`layers`, layer ")
            assert "larger than its input" in str(error) or "needs a signal" in str(error)
            refused += 1
            continue

        x = np.zeros((2, *shape), np.float32)
        outputs = jax.eval_shape(model.activations, model.init(0)[0], x, jax.random.key(0))
        for declared, level in zip(model.describe(), outputs, strict=True):
            assert {x.shape[1:] for x in level} == {tuple(declared["shape"])}, (shape, layers)
        built += 1
    assert built > 25 and refused > 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": ["convv:4:3:1", "convv:4:4:1"]}, r"layer 2 .* size 4 .* \(4, 3, 3\)"),
        ({"layers": ["conv:4:3:1"]}, "Did you mean conv"),
        ({"layers": ["maxpool:2"]}, "maxpool:STRIDE:SIZE"),
        ({"layers": ["0"]}, "at least 1"),
        ({"decoder": ["relu0"]}, "needs the signal from above"),
        ({"decoder": ["sigmoid", "0"]}, "needs the signal from above"),
        ({"decoder": ["gaus"]}, "Did you mean gauss"),
        ({"activation": ["relu"] * 3}, "`activation` has 3 entries but needs 2"),
        ({"denoising_costs": [5]}, "`denoising_costs` has 1 entries but needs 2"),
        ({"noise": -1}, "`noise` must be a number of at least 0"),
        ({"layers": [abs, 3]}, "Wrap a function or a module in ladder.model.Block"),
        ({"cost_terms": [CrossEntropy()]}, "needs a name of its own"),
        ({"cost_terms": [abs]}, "not an instance of a subclass of ladder.model.CostTerm"),
    ],
)
def test_impossible_networks_are_refused_with_the_reason(settings, message):
    with pytest.raises(BadInput, match=message):
        Ladder((1, 5, 5), **{"layers": ["3"]} | settings)
