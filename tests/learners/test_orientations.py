"""Histograms of the directions of an image's edges."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from ladder.learners._orientations import edge_histograms


def histograms(images):
    return edge_histograms(images, images.shape[1:])[np.arange(len(images))]


@pytest.mark.parametrize("degrees", range(-180, 180, 45))
def test_a_ramp_falls_in_the_bin_of_its_direction(degrees):
    y, x = np.indices((90, 90))
    ramp = np.sin(np.radians(degrees)) * y + np.cos(np.radians(degrees)) * x
    central = histograms(ramp[None, None])[0, :, 4, 4]
    np.testing.assert_allclose(central / central.sum(), np.eye(8)[degrees // 45 + 4], atol=1e-4)


def test_a_direction_between_the_last_bin_and_the_first_is_shared():
    y, x = np.indices((90, 90))
    ramp = np.sin(np.radians(157.5)) * y + np.cos(np.radians(157.5)) * x
    central = histograms(ramp[None, None])[0, :, 4, 4]
    np.testing.assert_allclose(central / central.sum(), [0.5, 0, 0, 0, 0, 0, 0, 0.5], atol=1e-4)


def test_an_edge_in_any_channel_is_counted_where_it_is():
    image = np.zeros((1, 3, 18, 36), np.uint8)
    image[0, 2, 3:5, 27:29] = 255
    cells = histograms(image)[0].sum(axis=0)
    assert np.unravel_index(cells.argmax(), cells.shape) == (1, 6)


@pytest.mark.parametrize("sides", [(1, 1), (1, 20), (5, 3)])
def test_a_flat_image_of_any_size_has_no_edges(sides):
    found = histograms(np.full((2, 1, *sides), 7.0))
    np.testing.assert_array_equal(found, np.zeros((2, 8, *np.minimum(sides, 8))))


def test_flat_sparse_rows_are_read_as_images():
    images = np.random.RandomState(0).rand(4, 2, 6, 5)
    found = edge_histograms(csr_array(images.reshape(4, -1)), (2, 6, 5))[np.array([3, 1])]
    np.testing.assert_allclose(found, histograms(images)[[3, 1]], rtol=1e-6)


def test_large_images_are_read_a_few_at_a_time():
    asked = []

    class Images:
        shape = (12, 1, 600, 600)

        def __getitem__(self, rows):
            asked.append(rows.tolist())
            return np.zeros((len(rows), *self.shape[1:]), np.uint8)

    assert len(edge_histograms(Images(), Images.shape[1:])[np.arange(12)]) == 12
    assert max(map(len, asked)) <= 5
