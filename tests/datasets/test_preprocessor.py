import io
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from ladder import BadInput
from ladder.automl import predictions_for
from ladder.config import ReadOptions
from ladder.data import take
from ladder.datasets import Preprocessor, read_dataset
from ladder.datasets._named import NamedData
from ladder.table import Source, write_csv
from tests.support import dataset_from_arrays

pytestmark = pytest.mark.usefixtures("every_category", "exact_statistics")

TRAIN = "key,size,same,colour,kind\n007,1,5,red,cat\n008,3,5,blue,dog\n009,,5,red,\n"
PIXELS = np.random.RandomState(0).randint(0, 256, (4, 1, 5, 5))
FRACTIONS = PIXELS.astype(np.float32) / 255


def stored(preprocessor):
    meta, arrays = preprocessor.to_stored()
    assert all(array.dtype.kind in "bif" for array in arrays.values())
    return Preprocessor.from_stored(
        json.loads(json.dumps(meta, sort_keys=True, allow_nan=False)), arrays
    )


@pytest.fixture
def preprocessor(read):
    return stored(read(TRAIN, label_column="kind", id_column="key").preprocessor)


@pytest.mark.parametrize("x", [PIXELS, PIXELS[:, 0], PIXELS[:, 0, 0], sparse.eye_array(4)])
def test_a_stored_preprocessor_gives_the_training_features(x):
    examples, rows = dataset_from_arrays(x, [0, 1, 0, -1]), np.arange(4)
    again = stored(examples.preprocessor).transform(x)
    np.testing.assert_array_equal(take(again, rows), take(examples.features, rows))


def test_new_rows_are_matched_by_name(preprocessor, save, capsys):
    path = save("Colour,note,kind,size,key\nRED,x,dog,3,01\npink,y,eel,0,02\n,,,,\n,,,,03\n")
    (chunk,) = preprocessor.read(path, with_labels=True)
    np.testing.assert_allclose(chunk.features, [[0, 1, 1], [0, 0, -2], [0, 0, 0]], atol=0.02)
    assert (chunk.ids.texts.to_list(), chunk.labels.tolist()) == (["01", "02", "03"], [1, 2, -1])
    log = capsys.readouterr().err
    assert "row 3, column 'Colour': the category 'pink'" in log
    assert "row 3: the class 'eel'" in log
    assert "row 5 has no values" in log


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("size,kind\n1,cat\n", "lacks columns.*'colour'"),
        ("size,colour\n1,red\n", "no column 'kind'"),
        ("size,colour,kind\nbig,red,cat\n", "row 2, column 'size': 'big'"),
        ({"x": np.ones((1, 3)), "y": [0]}, "no column names"),
    ],
)
def test_new_data_that_do_not_fit_are_refused(preprocessor, save, content, message):
    with pytest.raises(BadInput, match=message):
        list(preprocessor.read(save(content), with_labels=True))


def test_a_row_of_data_is_not_taken_for_a_header_of_numbers(read, save, streamed):
    preprocessor = read("0,1,2,label\n0,1,2,a\n2,0,0,b\n").preprocessor
    with pytest.raises(BadInput, match="lacks columns"):
        streamed(preprocessor, save("5,6,7\n2,1,0\n3,3,3\n"))


def test_a_long_file_comes_in_chunks_and_loses_no_row(save):
    x = np.random.RandomState(0).randint(0, 9, (45_000, 50)).astype(np.uint8)
    examples = dataset_from_arrays(x, np.arange(len(x)) % 2)
    text = "\n".join(",".join(map(str, row)) for row in x.tolist())
    for path in (save({"x": x}), save(text)):
        chunks = list(examples.preprocessor.read(path, with_labels=False))
        assert len(chunks) > 1
        np.testing.assert_array_equal(
            np.concatenate([c.features for c in chunks]), examples.features
        )


@pytest.mark.parametrize("x", [PIXELS, FRACTIONS, PIXELS[:, 0], PIXELS.reshape(4, 5, 5, 1)])
def test_a_built_in_set_takes_either_scale_and_class_numbers(save, x):
    y = np.array([1, 0, 1, 1])
    preprocessor = stored(
        NamedData(FRACTIONS, y, FRACTIONS, y, ("shirt", "bag")).dataset().preprocessor
    )
    (chunk,) = preprocessor.read(save({"x": x, "y": y}), with_labels=True)
    np.testing.assert_array_equal(chunk.features, FRACTIONS, strict=True)
    assert chunk.labels.tolist() == [1, 0, 1, 1]
    with pytest.raises(BadInput, match="expects up to"):
        preprocessor.transform(x - x.mean())


@pytest.mark.parametrize(
    ("trained", "new"), [(PIXELS, FRACTIONS), (FRACTIONS, PIXELS), (PIXELS // 16, PIXELS)]
)
def test_pixels_on_another_scale_are_refused(trained, new):
    with pytest.raises(BadInput, match="pixels of X span"):
        dataset_from_arrays(trained, [0, 1, 0, 1]).preprocessor.transform(new)


def test_predictions_keep_text_as_text(read, tmp_path):
    dataset = read("key,x,label\na,1,-5\nb,2,=1+1\n", id_column="key")
    model = SimpleNamespace(
        preprocessor=dataset.preprocessor,
        task=dataset.task,
        moments=None,
        predictions=lambda x: (np.array([[0.75, 0.25], [0, 1], [1, 0]]), np.zeros(3, bool)),
    )
    (tmp_path / "new.csv").write_text('key,x\n007,1\n@SUM(A1),2\n"a,b",1\n')
    listing = predictions_for(model, tmp_path / "new.csv", ReadOptions())
    write_csv(out := io.StringIO(), listing, Source())
    assert out.getvalue().splitlines() == [
        "key,prediction,confidence,p_-5,p_=1+1",
        "007,-5,0.75,0.75,0.25",
        "'@SUM(A1),'=1+1,1,0,1",
        '"a,b",-5,1,1,0',
    ]


def test_the_sample_tables_are_as_described(streamed):
    data = Path(__file__).parents[2] / "data"
    examples = read_dataset(data / "sample_train.csv", ReadOptions())
    assert np.bincount(examples.labels + 1).tolist() == [760, 10, 10, 10, 10]
    new = streamed(examples.preprocessor, data / "sample_new.csv")
    assert new.shape == (20, 11)
    assert not {row.tobytes() for row in new} & {row.tobytes() for row in examples.features}


@pytest.mark.parametrize(("factor", "warns"), [(1, False), (100, True), (0.01, True)])
def test_a_column_in_other_units_is_flagged(read, save, streamed, capsys, factor, warns):
    def table(factor):
        rows = (f"{n * n % 7},{factor * (170 + n * 7 % 20)},{n % 2}\n" for n in range(40))
        return "other,height,label\n" + "".join(rows)

    streamed(read(table(1)).preprocessor, save(table(factor), "new.csv"))
    assert ("'height' is typically" in capsys.readouterr().err) == warns


def test_a_limit_is_a_number_for_a_model_of_unnamed_columns_too(save, streamed):
    preprocessor = dataset_from_arrays(
        np.array([[0.0, 1], [5, 2], [9, 4]]), [0, 1, -1]
    ).preprocessor
    limited, plain = (streamed(preprocessor, save(f"a,b\n{cell},2\n")) for cell in ("<0.5", "0.5"))
    np.testing.assert_array_equal(limited, plain)
