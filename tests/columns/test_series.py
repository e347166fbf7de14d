"""Series in long form, and recordings."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ladder as library
from ladder import BadInput
from ladder.config import ReadOptions
from ladder.datasets import read_dataset

LONG = {"series_column": "unit", "time_column": "t"}
QUICK = {"learners": "propagation", "effort": "quick", "folds": 0}


def steps(count=40, seed=0):
    """Slow and fast waves of unequal lengths. The first eight have a label, on one row each."""
    rng, parts = np.random.RandomState(seed), []
    for number in range(count):
        t, kind = np.arange(rng.randint(24, 32)), ("slow", "fast")[number % 2]
        wave = np.sin(t * (0.3, 1.2)[number % 2] + rng.rand() * 6) + 0.1 * rng.randn(len(t))
        label = np.where((t == 3) & (number < 8), kind, "")
        columns = {"unit": f"{number:03}", "t": t, "x": wave.round(3), "y": rng.randn(len(t))}
        parts.append(pd.DataFrame(columns | {"age": number // 2 % 7, "label": label, "kind": kind}))
    return pd.concat(parts, ignore_index=True)


def test_series_are_learnt_and_their_file_is_filled_row_by_row(ladder):
    table = steps()
    table.drop(columns="kind").to_csv("steps.csv", index=False)
    said = ladder("suggest", "--data", "steps.csv", "-n", 1)
    assert "--series-column unit and --time-column t" in said
    library.train(data="steps.csv", run_dir="run", **LONG, **QUICK)
    ladder("fill", "run")
    filled = pd.read_csv(io.StringIO(ladder.out), dtype={"unit": str})
    assert filled.x.equals(table.x) and (filled.label == table.kind)[table.unit > "007"].all()
    assert filled.label_source.eq("given").equals(table.unit < "008")
    new = steps(6, seed=1).drop(columns=["kind", "label"])
    rows = library.predict("run", new)
    assert [(row["unit"], row["prediction"]) for row in rows[:2]] == [
        ("000", "slow"),
        ("001", "fast"),
    ]
    with pytest.raises(BadInput, match="lack 'y'"):
        library.predict("run", new.drop(columns="y"))
    assert {row["unit"] for row in library.suggest("run", 4)}.isdisjoint(
        table.unit[table.label != ""]
    )
    assert "series, sound" in ladder("export", "run", "-o", "model.onnx", status=2)


def test_the_order_of_the_steps_and_the_spelling_of_their_times_change_nothing(read):
    table = steps(16).drop(columns="kind")
    dates = (np.datetime64("2024-01-01") + table.t.to_numpy()).astype(str)
    other = table.assign(t=dates).sample(frac=1, random_state=0)
    first, second = (read(t.to_csv(index=False), **LONG).in_key_order() for t in (table, other))
    np.testing.assert_allclose(first.features[:], second.features[:], atol=0.05)
    assert list(first.preprocessor.schema.features) == ["age", "(steps)"]


def test_a_missing_step_is_filled_in_from_its_neighbours(read):
    table = steps(16).drop(columns="kind")
    preprocessor = read(table.to_csv(index=False), **LONG).preprocessor
    (series,) = preprocessor.contents
    cell = '{"": [0, 1, 3], "x": [0, NaN, 3], "y": [5, 5, 7]}'
    assert series.series(cell).tolist() == [[0, 1, 2, 3], [5, 5, 6, 7]]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (
            "label",
            "fast",
            "row 7, column 'label': the series '000' has the labels 'slow' and 'fast'",
        ),
        ("x", "high", "row 7, column 'x': 'high' is not a number"),
        ("t", "", "row 7, column 't': '' is no time"),
        ("unit", "", "row 7, column 'unit' is blank"),
    ],
)
def test_a_fault_in_a_series_is_named(read, column, cell, message):
    table = steps(16).drop(columns="kind").astype(str)
    table.loc[5, column] = cell
    with pytest.raises(BadInput, match=message):
        read(table.to_csv(index=False), **LONG)


def test_recordings_of_any_format_and_rate_are_alike_and_bad_ones_are_named(tmp_path, capsys):
    soundfile = pytest.importorskip("soundfile")
    for number in range(16):
        rate, suffix = (
            (8000, 22_050, 44_100)[number % 3],
            ("wav", "flac", "ogg", "mp3")[number // 4],
        )
        t = np.arange(int(0.3 * rate)) / rate
        tone = 0.05 * (1 + number) * np.sin(2 * np.pi * (300, 1500)[number % 2] * t)
        (folder := tmp_path / ("low", "high")[number % 2]).mkdir(exist_ok=True)
        soundfile.write(
            folder / f"{number}.{suffix}", np.c_[tone, tone][:, : 1 + number % 5 // 3], rate
        )
    soundfile.write(tmp_path / "silent.wav", np.zeros(4000), 8000)
    Path(tmp_path / "broken.wav").write_bytes(b"RIFF")
    dataset, said = read_dataset(tmp_path, ReadOptions()), capsys.readouterr().err
    assert said.count("silent.wav is silent") == said.count("broken.wav is missing or damaged") == 1
    x, labels = dataset.features[dataset.labels >= 0], dataset.labels[dataset.labels >= 0]
    distances = np.square(x[:, None] - x).sum(axis=2) + np.diag(np.full(16, np.inf))
    assert (labels[distances.argmin(axis=1)] == labels).all() and len(dataset.unreadable) == 2


def test_the_end_of_a_long_text_is_read_and_a_longer_one_is_named(read, capsys):
    texts = ["the usual start " * 400 + ("alpha beta", "gamma delta")[n % 2] for n in range(20)]
    table = pd.DataFrame({"text": [*texts, "word " * 30_000], "label": [*"ab" * 10, ""]})
    features = read(table.to_csv(index=False), text_columns=("text",)).features
    assert abs(features[0] - features[1]).max() > 1e-3
    assert "these have more: row 22" in capsys.readouterr().err
