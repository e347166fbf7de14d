import numpy as np
import pytest

from ladder import BadInput
from ladder.data import ComputedRows
from ladder.datasets import ImagePreprocessing, _whitening

PIXELS = np.random.RandomState(0).randint(0, 256, (60, 3, 4, 4))


@pytest.mark.parametrize("case", ["contrast_norm", "zca", "contrast_norm_zca"])
def test_matches_the_original_after_being_stored(reference, case):
    recorded = reference(f"prep_{case}")
    fitted = ImagePreprocessing.fit(
        recorded.get("x_fit", recorded["x"]),
        contrast_norm=float(recorded.get("scale", 0)),
        whiten_zca=48 * ("zca" in case),
    )
    restored = ImagePreprocessing.from_arrays(fitted.to_arrays())
    np.testing.assert_allclose(restored.apply(recorded["x"]), recorded["out"], atol=1e-4)
    np.testing.assert_allclose(restored.apply(recorded["x"][5:6]), recorded["out"][5:6], atol=1e-4)


@pytest.mark.parametrize("zca", [0, 48])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_every_type_gives_the_same_float32(dtype, zca):
    def process(x):
        return ImagePreprocessing.fit(x, contrast_norm=zca, whiten_zca=zca).apply(x)

    expected = process(PIXELS.astype(np.float32))
    np.testing.assert_array_equal(process(PIXELS.astype(dtype)), expected, strict=True)
    assert zca or (expected == PIXELS).all()


def test_fits_lazy_rows_in_blocks_and_only_on_those_named(monkeypatch):
    rows = np.arange(59, 9, -1)
    expected = ImagePreprocessing.fit(PIXELS[10:], contrast_norm=5, whiten_zca=48)
    monkeypatch.setattr(_whitening, "_BLOCK_VALUES", 48 * 7)
    lazy = ComputedRows(PIXELS.shape, PIXELS.__getitem__)
    fitted = ImagePreprocessing.fit(lazy, contrast_norm=5, whiten_zca=48, rows=rows)
    np.testing.assert_allclose(fitted.apply(lazy), expected.apply(PIXELS), atol=1e-5)


def test_the_number_of_components_must_be_the_input_size():
    with pytest.raises(BadInput, match="`whiten_zca=48`"):
        ImagePreprocessing.fit(PIXELS, contrast_norm=0, whiten_zca=10)
