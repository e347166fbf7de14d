import numpy as np
import pytest
from PIL import Image

from ladder import BadInput
from ladder.config import ReadOptions
from ladder.datasets import convert
from ladder.features import examples_from_arrays, read_examples

PIXELS = np.random.RandomState(0).randint(0, 256, (5, 6, 7, 3)).astype(np.uint8)
NAMES = [
    "train/cat/1.png",
    "train/dog/1.PNG",
    "train/loose.png",
    "unlabeled/1.bmp",
    "test/dog/2.png",
]


@pytest.fixture
def folder(tmp_path):
    for name, pixels in zip(NAMES, PIXELS, strict=True):
        (path := tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    (tmp_path / "pets/train/cat/._1.png").write_text("left by macOS")
    return tmp_path / "pets"


@pytest.mark.parametrize("converted", [False, True])
def test_folders_name_the_classes_and_the_splits(folder, converted):
    if converted:
        convert(folder, folder := folder.with_suffix(".hdf5"), ReadOptions())
    examples = read_examples(folder, ReadOptions())
    expected = PIXELS.transpose(0, 3, 1, 2) / np.float32(255)
    np.testing.assert_array_equal(examples.features, expected[:4])
    np.testing.assert_array_equal(examples.test[0], expected[4:])
    assert (examples.codec.classes, examples.labels.tolist()) == (("cat", "dog"), [0, 1, -1, -1])
    (chunk,) = examples.codec.read(folder, with_labels=True)
    assert (examples.codec.id_column, chunk.ids) == ("file", ["test/dog/2.png"])
    assert chunk.labels.tolist() == [1]


def test_sizes_that_differ_need_an_input_shape(folder):
    Image.new("LA", (9, 9)).save(folder / "train/cat/0.png")
    with pytest.raises(BadInput, match=r"0.png is \(9, 9\).*`input_shape="):
        read_examples(folder, ReadOptions())
    features = read_examples(folder, ReadOptions(input_shape=(1, 4, 4))).features
    assert features.shape == (5, 1, 4, 4)
    assert (features[0] == 1).all(), "what is transparent is white"


def test_a_photo_is_turned_upright(folder, streamed):
    codec, exif = read_examples(folder, ReadOptions()).codec, Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(PIXELS[0])).save(folder / "train/cat/1.png", exif=exif)
    upright = PIXELS[0].transpose(2, 0, 1) / np.float32(255)
    np.testing.assert_array_equal(read_examples(folder, ReadOptions()).features[0], upright)
    np.testing.assert_array_equal(streamed(codec, folder / "train/cat/1.png")[0], upright)


def test_image_files_suit_a_model_trained_on_fractions(folder, streamed):
    examples = examples_from_arrays(PIXELS / 255, [0, 1, 0, 1, 0])
    np.testing.assert_array_equal(streamed(examples.codec, folder), examples.features[4:])


def test_a_damaged_image_is_named(folder):
    path = folder / "train/cat/1.png"
    path.write_bytes(path.read_bytes()[:80])
    with pytest.raises(BadInput, match=r"cat/1.png cannot be read"):
        read_examples(folder, ReadOptions())
