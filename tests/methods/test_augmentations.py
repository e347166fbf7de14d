import jax
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from ladder.methods import Jitter, MaskSteps, RandAugment, SwapCells
from ladder.methods._randaugment import OPERATIONS

DRAW = 0.71
FACTOR, AMOUNT = 0.05 + 0.9 * DRAW, 0.3 * (2 * DRAW - 1)


def affine(*matrix):
    return lambda image: image.transform(image.size, Image.Transform.AFFINE, matrix)


PILLOW = {
    "identity": lambda image: image,
    "autocontrast": ImageOps.autocontrast,
    "equalize": ImageOps.equalize,
    "posterize": lambda image: ImageOps.posterize(image, int(4 + 4 * DRAW)),
    "solarize": lambda image: ImageOps.solarize(image, 256 * DRAW),
    "brightness": lambda image: ImageEnhance.Brightness(image).enhance(FACTOR),
    "color": lambda image: ImageEnhance.Color(image).enhance(FACTOR),
    "contrast": lambda image: ImageEnhance.Contrast(image).enhance(FACTOR),
    "sharpness": lambda image: ImageEnhance.Sharpness(image).enhance(FACTOR),
    "rotate": lambda image: image.rotate(100 * AMOUNT),
    "shear_x": affine(1, AMOUNT, 0, 0, 1, 0),
    "shear_y": affine(1, 0, 0, AMOUNT, 1, 0),
    "translate_x": affine(1, 0, 40 * AMOUNT, 0, 1, 0),
    "translate_y": affine(1, 0, 0, 0, 1, 32 * AMOUNT),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_is_pillows(name):
    pixels = np.uint8(20 + 200 * np.random.RandomState(0).rand(32, 40, 3) ** 2)
    x = np.float32(pixels.transpose(2, 0, 1)[None] / 255)
    ours = jax.jit(OPERATIONS[name])(x, np.full((1, 1, 1, 1), DRAW, np.float32))
    theirs = np.asarray(PILLOW[name](Image.fromarray(pixels)))
    assert (abs(255 * ours[0].transpose(1, 2, 0) - theirs) > 1.5).mean() < 0.003


def test_each_image_stays_in_its_row_and_on_its_scale_and_gets_a_draw_of_its_own():
    x = np.float32(np.random.RandomState(0).uniform(-3, 5, (30, 1, 6, 6)))
    once = jax.jit(RandAugment(1, cutout=0))
    changed = np.stack([once(x, jax.random.key(seed)) for seed in range(100)])
    assert np.array_equal(once(x, jax.random.key(0)), changed[0])
    assert x.min() - 1e-5 <= changed.min() and changed.max() <= x.max() + 1e-5
    # The identity, the colour of a grey image, and moves of under half a pixel change nothing.
    kept = np.isclose(changed, x[None], atol=1e-5).all(axis=(2, 3, 4)).mean(axis=0)
    assert kept.min() > 0.1 and kept.max() < 0.45


def test_cutout_greys_a_square():
    x = np.float32(np.arange(200 * 256).reshape(200, 1, 16, 16) % 2)
    grey = np.asarray(jax.jit(RandAugment(0))(x, jax.random.key(0)))[:, 0] == 0.5
    heights, widths = grey.any(2).sum(1), grey.any(1).sum(1)
    assert np.array_equal(grey.sum((1, 2)), heights * widths) and heights.max() == 8


def test_tables_and_signals():
    key, x = jax.random.key(0), np.float32(np.random.RandomState(0).randn(500, 2) * [1, 100])
    swapped = np.asarray(jax.jit(SwapCells(0.2))(x, key))
    assert (swapped != x).mean() == pytest.approx(0.2, abs=0.04)
    assert all(np.isin(swapped[:, n], x[:, n]).all() for n in range(2))
    np.testing.assert_allclose((jax.jit(Jitter())(x, key) - x).std(axis=0), [0.1, 10], rtol=0.15)

    ramps = np.tile(np.arange(1, 51, dtype=np.float32), (300, 2, 1))
    masked = np.asarray(jax.jit(MaskSteps(gain=0))(ramps, key))
    assert (
        np.array_equal(masked[:, 0], masked[:, 1]) and 17 < (masked[:, 0] == 0).sum(1).max() <= 20
    )
    moves = (masked - ramps)[masked > 0]
    assert (moves.min(), moves.max()) == (-5, 5)
