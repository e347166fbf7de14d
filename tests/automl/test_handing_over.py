"""Nothing that is handed over holds a row, a text, a name or a path."""

import io
import pickle
from pathlib import Path

import h5py
import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import ladder as library
from ladder.extensions import SaveLog
from ladder.runs import open_model
from tests.support import columns_of
from tests.tiny_networks import sentences

QUICK = "--effort", "quick", "--learners", "forest,kernel,graph"


def patients(rows=240, labels=60, columns=4):
    """Each cell that must not leave has "zq" in it."""
    rng = np.random.RandomState(0)
    frame = pd.DataFrame(rng.randn(rows, columns).round(4)).add_prefix("x")
    return frame.assign(
        key=[f"zqkey{n}" for n in range(rows)],
        name=[f"Anna Zq{'abcdef'[n % 6]}{'ghij'[n // 6 % 4]}son" for n in range(rows)],
        note=rng.choice(["zqprivate", "zqsecret"], rows),
        ward=["zqrare"] * 3 + list(rng.choice(["north", "south"], rows - 3)),
        label=np.where(np.arange(rows) % (rows // labels), "", np.where(frame.x0 > 0, "a", "b")),
    )


def arrays_in(content):
    found = []
    with h5py.File(io.BytesIO(content)) as file:
        file.visititems(lambda _, a: found.append(a[()]) if isinstance(a, h5py.Dataset) else None)
    return [np.asarray(each) for each in found]


def assert_no_mark(content):
    for mark in (
        b"zqkey",
        b"zqprivate",
        b"anna zq",
        b"zqsecret",
        b"zqrare",
        b"zqfolder",
        b"zqword",
    ):
        assert mark not in content.lower()


def assert_no_row(arrays, rows):
    """No three neighbouring numbers, along either axis, are those of a row."""
    starts = rows[:, :3].astype(float)
    for array in (a for a in arrays if a.dtype.kind == "f" and a.size >= 3):
        for flat in (array.ravel(), array.T.ravel()):
            windows = np.lib.stride_tricks.sliding_window_view(flat.astype(float), 3)
            windows = windows[np.isin(windows[:, 0].round(3), starts[:, 0].round(3))]
            assert not (abs(windows[:, None] - starts).max(axis=2) < 1e-5).any()


@pytest.fixture
def table(ladder):
    Path("zqfolder").mkdir()
    return Path("zqfolder/table.csv").resolve()


def test_the_model_the_export_the_report_and_the_folder_hold_no_cell(ladder, table):
    (frame := patients()).to_csv(table, index=False)
    flags = "--id-column", "key", "--ignore-columns", "note", "--run-dir", table.parent / "run"
    ladder("train", "--data", table, *QUICK, *flags)
    ladder("export", run := flags[-1], "-o", "model.onnx")
    ladder("report", run, "-o", "report.html")
    model, exported = (run / "model.h5").read_bytes(), Path("model.onnx").read_bytes()
    arrays = arrays_in(model)
    for content in (model, exported, Path("report.html").read_bytes()):
        assert_no_mark(content)
    assert b"north" in exported and any(b"north" in each.tobytes() for each in arrays)
    assert_no_mark(b"".join(each.tobytes() for each in arrays))
    for file in run.rglob("*.*"):
        assert b"zqkey" not in file.read_bytes() and b"zqsecret" not in file.read_bytes()

    features = next(open_model(run).preprocessor.read(table, with_labels=False)).features
    arrays += map(onnx.numpy_helper.to_array, onnx.load("model.onnx").graph.initializer)
    for rows in (features, frame.filter(like="x").to_numpy()):
        assert_no_row(arrays, rows)
    with pytest.raises(AssertionError):
        assert_no_row([features[7:9]], features)

    ladder("report", run, "-o", "rows.html", "--with-rows")
    assert b"zqkey" in Path("rows.html").read_bytes()


@pytest.mark.parametrize("pretrained", ["none", "folder"])
def test_a_model_of_texts_holds_no_text_no_embedding_and_no_path(table, networks, pretrained):
    folder = networks["ENGLISH"].rename(table.with_name("network"))
    topics = np.arange(200) % 2
    texts = [f"{text} zqword{n}" for n, text in enumerate(sentences(topics))]
    config = {"pretrained": str(folder) if pretrained == "folder" else "none"}
    model = library.LadderClassifier(effort="quick", config=config, run_dir=table.with_name("run"))
    model.fit(texts, np.where(np.arange(200) < 30, topics, -1)).save("model.h5")
    arrays = arrays_in(content := Path("model.h5").read_bytes())
    for each in (content, pickle.dumps(model), b"".join(a.tobytes() for a in arrays)):
        assert_no_mark(each)
    assert_no_row(arrays, open_model(Path("model.h5")).preprocessor.transform(texts))
    assert (pickle.loads(pickle.dumps(model)).predict(texts) == topics).mean() > 0.8


def test_a_pickle_holds_no_row_and_no_fitted_learner(ladder):
    frame = patients().drop(columns=["key", "note"])
    x, y = frame.drop(columns="label"), frame.label.replace("", None)
    with pytest.warns(UserWarning, match="name"):
        learners = ["forest", KNeighborsClassifier().fit(x.filter(like="x"), y.isna())]
        saving = SaveLog("zqfolder.jsonl")
        model = library.LadderClassifier(learners=learners, extensions=[saving]).fit(x, y)
    assert_no_mark(content := pickle.dumps(model))
    assert not any(row.tobytes() in content for row in x.filter(like="x").to_numpy()[:, :2].copy())
    assert b"sklearn.ensemble" not in content


def test_the_files_are_as_small_for_many_rows_as_for_few(ladder):
    sizes = []
    for rows in (1000, 20_000):
        patients(rows, 50, 100).filter(regex="^x|label").to_csv(data := f"{rows}.csv", index=False)
        flags = "--learners", "forest", "--encoder-layers", "192-192-2", "--num-epochs", 1
        ladder("train", "--data", data, *flags, "--run-dir", rows)
        ladder("export", rows, "-o", f"{rows}.onnx")
        sizes.append([Path(name).stat().st_size for name in (f"{rows}/model.h5", f"{rows}.onnx")])
    np.testing.assert_allclose(*sizes, rtol=0.05)
    assert np.max(sizes) < 1e6


def test_a_few_people_are_left_out_too_and_counts_of_mails_are_not(read):
    people = [f"Ann Zq{letter}son" for letter in "abcdefghijkl"]
    frame = (
        patients()
        .filter(["x0", "label"])
        .assign(
            resident=people * 20,
            contact=["a@zq.org", "b@zq.org"] * 120,
            patient_name=people[:4] * 60,
            emails_opened=np.arange(240) % 7,
            customer=["new", "old", "old"] * 80,
        )
    )
    frame["label"] = np.random.RandomState(0).permutation(frame["label"])
    found = columns_of(read(frame.to_csv(index=False)))
    assert found == ("x0", "emails_opened", "customer")
