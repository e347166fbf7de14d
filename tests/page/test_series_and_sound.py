"""What the page shows of a series and of a recording."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.page.support import label, opened, saved


def test_a_series_is_plotted_and_takes_one_label(ladder):
    steps = pd.DataFrame({"unit": np.repeat(list("abc"), 20), "x": np.sin(np.arange(60))})
    steps.to_csv("table.csv", index=False)
    with opened(["good"], learns=False, series_column="unit") as session:
        name, series = session.cards.cells(1)
        assert (name["text"], series["text"]) == ("b", "20 steps of x") and series["photo"]
        plot = np.array(Image.open(io.BytesIO(session.cards.jpeg(1, 1, 400))))
        assert plot.shape == (200, 400, 3) and 0.01 < (plot[..., 0] < 128).mean() < 0.2
        label(session, 1, "good")
    assert saved() == {1: "good"}


def test_a_recording_is_played_above_its_spectrogram_and_a_missing_one_is_set_aside(ladder):
    soundfile = pytest.importorskip("soundfile")
    soundfile.write("tone.flac", 0.5 * np.sin(np.arange(4000) * 0.2), 8000)
    pd.DataFrame({"call": ["tone.flac", "gone.wav"]}).to_csv("table.csv", index=False)
    with opened(["bird"], learns=False) as session:
        (cell,) = session.cards.cells(0)
        assert cell["sound"] and cell["photo"]
        assert len(soundfile.read(io.BytesIO(session.cards.wav(0, 0)))[0]) == 4000
        picture = np.array(Image.open(io.BytesIO(session.cards.jpeg(0, 0, 300))))
        assert picture.mean(axis=1).argmin() > 0.7 * len(picture)  # A low tone is at the bottom.
        assert not session.cards.fault(0) and "gone.wav is missing" in session.cards.fault(1)
