import pytest

from ladder import MainLoop
from ladder.extensions import FinishAfter, ShapeAssertions, ShapeMismatch
from tests.support import Altered, descent, run_loop, shuffled


def layers(params, state, batch):
    yield "halved", (halved := batch["x"][:, ::2])
    yield "output", halved @ params["w"]  # This would fail, were it reached.


def test_the_first_wrong_layer_is_named_before_any_step():
    check = ShapeAssertions(layers, {"halved": (3,), "output": ()}, rules={"halved": "A rule."})
    loop = MainLoop(descent(), shuffled(), [check])
    with pytest.raises(ShapeMismatch, match=r"halved has shape \(2,\), but \(3,\) .* A rule\."):
        loop.run()
    assert loop.iterations_done == 0


def test_right_shapes_and_a_short_last_batch_pass():
    check = ShapeAssertions(
        lambda p, s, batch: {"x": batch["x"]}, {"x": (None,)}, batch={"x": (3,)}
    )
    loop = run_loop(check, FinishAfter(after_n_epochs=1), stream=shuffled(batch_size=30))
    assert loop.iterations_done == 2


def test_a_later_batch_of_another_shape_is_refused():
    stream = Altered(lambda batch: batch | {"y": batch["y"][:, None]}, 4)
    with pytest.raises(ShapeMismatch, match=r"iteration 4 the source 'y' .* \(1,\), where \(\)"):
        run_loop(ShapeAssertions(), stream=stream)
