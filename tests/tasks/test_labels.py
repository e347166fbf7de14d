import numpy as np
import pandas as pd
import pytest

from ladder import BadInput
from ladder.features import examples_from_arrays


def labelled(labels):
    return "x,label\n" + "".join(f"{row * row},{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize(
    ("labels", "marker", "classes", "numbers"),
    [
        (["10", "9", "", "NaN", "-1"], None, (9, 10), [1, 0, -1, -1, -1]),
        (["1.0", "1", "+2", "-1.0", "2.000e+00"], None, (1, 2), [0, 0, 1, -1, 1]),
        (["007", "7"], None, ("007", "7"), [0, 1]),
        (["b ", "1", " b"], None, ("1", "b"), [1, 0, 1]),
        (["-1", "1", ""], "", (-1, 1), [0, 1, -1]),
        (["-1", "1", "0.0"], "0", (-1, 1), [0, 1, -1]),
        (["a", "b", "?"], "?", ("a", "b"), [0, 1, -1]),
        (["EU", "NA"], "", ("EU", "NA"), [0, 1]),
    ],
)
def test_labels_in_a_file(read, labels, marker, classes, numbers):
    examples = read(labelled(labels), unlabeled_value=marker)
    assert (examples.codec.classes, examples.labels.tolist()) == (classes, numbers)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["-1", "1"], "only labels are -1 and 1.*`unlabeled_value"),
        (["a", "b", "?"], r"row 4: the label '\?'.*`unlabeled_value"),
        (["a", "a", ""], "only one class"),
        (["", ""], "no labelled row"),
        (["1", "2.5", "3", "4", "5", "6", "7o"], "row 8: the label '7o' is not a finite number"),
        (["1.5", "2.5", "-1", "-1"], "2 labels are -1.*`unlabeled_value=-1`"),
        (range(30), "look like ids.*`label_column`"),
        (range(6000), "more than 5,000"),
    ],
)
def test_ambiguous_labels_are_refused(read, labels, message):
    with pytest.raises(BadInput, match=message):
        read(labelled(labels))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["Cat", "cat", "dog"], "'Cat' and 'cat'"),
        (["-1", "0", "1", ""], "If -1 is a class"),
        (["a", "b", "unknown"], "'unknown' may be a class"),
        (["0", "1", "255"], "'255' may be a class"),
    ],
)
def test_doubtful_labels_are_flagged(read, capsys, labels, message):
    read(labelled(labels))
    assert message in capsys.readouterr().err


def test_one_label_for_each_of_many_classes_is_counted(read, capsys):
    assert len(read(labelled([*range(50), *[""] * 50])).codec.classes) == 50
    assert "50 labelled and 50 unlabelled" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([5, 3, -1], (3, 5)),
        (np.array([[5.0], [3.0], [np.nan]]), (3, 5)),
        (["b", "a", np.nan], ("a", "b")),
        (["2", "1", None], ("1", "2")),
        (np.array([b"b", b"a", b""]), ("a", "b")),
        (pd.Series([5, 3, None], dtype="Int64"), (3, 5)),
        (pd.Series(["b", "a", None], dtype="string"), ("a", "b")),
        ([[0, 1], [1, 0], [0, 0]], (0, 1)),
    ],
)
def test_labels_in_arrays(y, classes):
    examples = examples_from_arrays(np.eye(3), y)
    assert (examples.codec.classes, examples.labels.tolist()) == (classes, [1, 0, -1])


@pytest.mark.parametrize(("lone", "warns"), [("bening", True), ("other", False)])
def test_a_lone_label_like_a_common_one_is_flagged(read, capsys, lone, warns):
    read(labelled(["benign"] * 3 + ["malignant"] * 3 + [lone]))
    assert ("If it means 'benign'" in capsys.readouterr().err) == warns


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,label\n1,1.5\n2,\n4,3\n", {}, [1.5, np.nan, 3]),
        ("a;label\n1;1,5\n2;NA\n4;3\n", {}, [1.5, np.nan, 3]),
        ("a,label\n1,$2\n2,\n4,$3\n", {"task": "regression"}, [2, np.nan, 3]),
        ("a,label\n1,1.5\n2,-1\n4,3\n", {"unlabeled_value": "-1"}, [1.5, np.nan, 3]),
        ("a,label\n1,1.5\n2,-1\n4,3\n", {"unlabeled_value": ""}, [1.5, -1, 3]),
    ],
)
def test_labels_with_a_fraction_are_numbers(read, text, options, expected):
    examples = read(text, **options)
    np.testing.assert_allclose(examples.codec.task.numbers(examples.labels), expected, 1e-6)


def test_whole_numbers_stay_classes_and_fractions_may_be_told_to(read):
    assert read(labelled([1, 2, 3])).codec.classes == (1, 2, 3)
    assert read(labelled([1.5, 2.5]), task="classification").codec.classes == ("1.5", "2.5")
