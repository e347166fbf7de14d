import re
from pathlib import Path

import numpy as np
import pytest

from tests.support import ON_WINDOWS, TINY


def test_a_finished_and_an_unfinished_run_are_compared(ladder):
    result = ladder.json("train", *TINY, "--run-dir", "done")
    ladder("train", *TINY, "--run-dir", "going", "--seed", 2, "--max-iterations", 6)
    Path("going/model.h5").unlink()
    with Path("going/log.jsonl").open("a") as log:
        log.write('{"iteration": 8, "tor')
    ladder("report", "done", "going")
    page = Path("done/report.html").read_text("utf-8")
    assert f"{result['test_error_percent']:.2f}% of 397 test rows" in page
    assert "<td>2</td><td>in progress</td><td>1 of 3</td>" in page
    assert page.count("Confusion on the test rows") == 2
    assert all(source.startswith("data:") for source in re.findall('(?:src|href)="([^"]*)', page))


@pytest.mark.parametrize("weights", ["last", "average"])
def test_an_unfinished_run_is_shown_with_the_weights_it_keeps(ladder, weights):
    words = "--weights", weights, "--max-iterations", 6, "--run-dir", "going"
    result = ladder.json("train", *TINY, *words)
    Path("going/model.h5").unlink()
    ladder("report", "going")
    page = Path("going/report.html").read_text("utf-8")
    assert f"{result['test_error_percent']:.2f}% of 397 test rows" in page


def test_users_text_stays_text_and_missing_data_leave_the_curves(ladder):
    names = np.array(["<b>bold</b>", "$x^{$"])
    np.savez("t.npz", x=np.arange(40.0).reshape(20, 2), y=names[np.arange(20) // 10])
    model = "--encoder-layers", 2, "--decoder-spec", "lin", "--denoising-cost-x", "1,0"
    run = "$^{$" if ON_WINDOWS else "<i>$^{$"  # Windows forbids < in a name.
    ladder("train", "--data", "t.npz", *model, "--num-epochs", 2, "--run-dir", run)
    ladder("report", run, run, "-o", "page.html", "--with-rows")
    page = Path("page.html").read_text("utf-8")
    assert "&lt;b&gt;bold" in page and "<b>" not in page and "<i>" not in page
    assert "What the decoder recovers" in page

    Path("t.npz").unlink()
    ladder("report", run, "-o", "page.html")
    assert "rows cannot be shown. Its data have changed or gone" in (
        page := Path("page.html").read_text("utf-8")
    )
    assert 'alt="Training cost"' in page
