import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ladder import BadInput
from ladder.cli._data import add_parser
from ladder.config import ReadOptions
from ladder.data import take
from ladder.datasets import read_dataset
from tests.support import types_of

SAMPLES = Path(__file__).parents[2] / "data"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LADDER_DATA_PATH", raising=False)
    monkeypatch.delenv("FUEL_DATA_PATH", raising=False)


def data(*words):
    parser = argparse.ArgumentParser()
    add_parser(parser.add_subparsers())
    args = parser.parse_args(["data", *map(str, words)])
    assert args.run(args) == 0


def assert_same_examples(converted, original):
    rows = np.arange(len(original.labels))
    np.testing.assert_array_equal(take(converted.features, rows), take(original.features, rows))
    np.testing.assert_array_equal(converted.labels, original.labels)
    assert types_of(converted) == types_of(original)
    assert (converted.task.classes, converted.preprocessor.featurizer.kind) == (
        original.task.classes,
        original.preprocessor.featurizer.kind,
    )


def test_a_converted_table_trains_and_predicts_the_same(capsys):
    data("convert", SAMPLES / "sample_train.csv", "--id-column", "id")
    converted = read_dataset("data/sample_train.hdf5", ReadOptions())
    original = read_dataset(SAMPLES / "sample_train.csv", ReadOptions(id_column="id"))
    assert_same_examples(converted, original)
    (new,) = converted.preprocessor.read(SAMPLES / "sample_new.csv", with_labels=False)
    assert new.ids.texts[0] == "P0801"
    data("info", "sample_train", "--json")
    info = json.loads(capsys.readouterr().out)
    assert info["splits"]["train"]["features"]["shape"] == [800, 9]
    assert (info["classes"][0], info["columns"][0]) == ("blocked outlet", "model")


def test_categories_are_matched_by_name_across_converted_files(every_category):
    Path("a.csv").write_text("c,n,label\nred,1,x\nblue,3,y\ngreen,2,x\n")
    Path("b.csv").write_text("n,c,label\n3,red,y\n1,green,z\n")
    data("convert", "b.csv", "b.hdf5")
    data("convert", "a.csv", "-o", "a.hdf5", "--test-data", "b.csv", "--unlabeled-data", "b.csv")
    examples = read_dataset("a.hdf5", ReadOptions())
    (chunk,) = examples.preprocessor.read("b.hdf5", with_labels=True)
    assert chunk.features[:, :3].tolist() == [[0, 0, 1], [0, 1, 0]]
    np.testing.assert_array_equal(examples.test[0], chunk.features)
    assert examples.labels.tolist() == [0, 1, 0, -1, -1]
    assert examples.test[1].tolist() == chunk.labels.tolist() == [1, 2]


def test_signals_in_fifty_classes_with_unlabelled_rows_are_converted():
    x, y = np.random.RandomState(0).randn(150, 256), np.r_[:50, :50, [-1] * 50]
    np.savez("signals.npz", x=x, y=y, lengths=np.arange(100, 250))
    data("convert", "signals.npz", "signals.hdf5", "--input-shape", "1,256")
    original = read_dataset("signals.npz", ReadOptions(input_shape=(1, 256)))
    assert_same_examples(read_dataset("signals.hdf5", ReadOptions()), original)
    assert original.features.shape == (150, 1, 256)


def test_square_signals_keep_their_axes():
    x = np.random.RandomState(0).randn(4, 3, 3)
    np.savez("square.npz", x=x, y=[0, 1, 0, 1])
    data("convert", "square.npz", "square.hdf5")
    converted = read_dataset("square.hdf5", ReadOptions())
    np.testing.assert_array_equal(converted.preprocessor.transform(x), converted.features)


def test_sparse_rows_stay_sparse_and_minus_one_stays_a_class():
    Path("rows.svm").write_text("-1 1:2 900000:1\n+1 2:4\n")
    data("convert", "rows.svm", "rows.hdf5", "--unlabeled-value", "")
    original = read_dataset("rows.svm", ReadOptions(unlabeled_value=""))
    assert_same_examples(read_dataset("rows.hdf5", ReadOptions()), original)
    assert Path("rows.hdf5").stat().st_size < 50_000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["prepare", "minst", "--from", "."], "Did you mean mnist"),
        (["prepare", "mnist", "--from", "."], "no train-images-idx3-ubyte.gz"),
        (["info", "cifar10"], "ladder data prepare cifar10"),
        (["convert", "mnist.csv"], "is taken"),
        (["convert", "mnist.csv", "mnist.csv"], "would replace"),
        (["convert", "absent.csv"], "no file absent.csv"),
        (["convert", "mnist.csv", "--input-shape", "3x3"], "`input_shape`"),
    ],
)
def test_bad_input_is_named(words, message):
    Path("mnist.csv").write_text("x,label\n1,a\n2,b\n")
    with pytest.raises(BadInput, match=message):
        data(*words)


def test_the_command_and_its_options_import_nothing_heavy():
    code = (
        "import sys, ladder.cli._data, ladder.config;"
        "print(*{'h5py', 'jax', 'pandas', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
