import jax
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from ladder.methods import Drift

SIDE = 10


@pytest.fixture(scope="module")
def images():
    noise = np.random.RandomState(0).randn(4000, SIDE, SIDE)
    return gaussian_filter(noise, (0, 1, 1)).reshape(len(noise), -1).astype(np.float32)


def test_it_finds_each_pixels_four_neighbours_from_the_rows_alone(images):
    neighbours = Drift.learnt_from(images).neighbours.reshape(4, SIDE, SIDE)
    offsets = np.sort(neighbours - np.arange(SIDE**2).reshape(SIDE, SIDE), axis=0)
    assert (offsets[:, 2:-2, 2:-2].T == [-SIDE, -1, 1, SIDE]).all()


def test_shuffling_the_inputs_only_shuffles_the_drift(images):
    order = np.random.RandomState(1).permutation(SIDE**2)
    plain, shuffled = Drift.learnt_from(images), Drift.learnt_from(images[:, order])
    np.testing.assert_array_equal(order[shuffled.neighbours], plain.neighbours[:, order])
    # An eigenvector's sign is arbitrary, and the random slopes are as likely with either.
    signs = np.sign((plain.rises[:, order] * shuffled.rises).sum(axis=(0, 1)))
    shuffled = shuffled._replace(rises=shuffled.rises * signs[None, None])
    key = jax.random.key(0)
    expected = plain(images[:20], key)[:, order]
    np.testing.assert_allclose(shuffled(images[:20, order], key), expected, atol=1e-4)


def test_a_spot_moves_a_pixel_or_so_and_each_row_its_own_way(images):
    spots = np.zeros((500, 1, SIDE, SIDE), np.float32)
    spots[..., 5, 5] = 1
    moved = np.asarray(Drift.learnt_from(images)(spots, jax.random.key(0)))[:, 0]
    centres = np.tensordot(moved, np.indices((SIDE, SIDE)).T, 2) / moved.sum(axis=(1, 2))[:, None]
    np.testing.assert_allclose(centres.mean(axis=0), 5, atol=0.15)
    assert ((centres.std(axis=0) > 0.4) & (centres.std(axis=0) < 1.5)).all()


@pytest.mark.parametrize("live", [0, 1, 2, 3, 6])
def test_constant_inputs_stay_and_the_rest_keep_their_range(live):
    x = np.full((50, 7), 5, np.float32)
    x[:, :live] = np.random.RandomState(0).rand(50, live)
    drift = Drift.learnt_from(x)
    moved = np.asarray(drift(x, jax.random.key(0)))
    assert drift.rises.shape == (4, 7, 8)
    np.testing.assert_array_equal(moved[:, live:], 5)
    assert ((moved[:, :live] >= 0) & (moved[:, :live] <= 1)).all()
    assert (moved != x).any() == (live > 1)
