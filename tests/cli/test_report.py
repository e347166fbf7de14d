import re
from pathlib import Path

import numpy as np
import pytest

from ladder.report import _plots
from ladder.report._answers import Answers
from ladder.report._curves import curves_of
from ladder.report._latex import latex_table
from ladder.runs import seed_groups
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


def test_users_text_stays_text_and_missing_data_leave_the_curves(ladder, monkeypatch):
    names = np.array(["<b>bold</b>", "$x^{$"])
    np.savez("t.npz", x=np.arange(40.0).reshape(20, 2), y=names[np.arange(20) // 10])
    model = "--encoder-layers", 2, "--decoder-spec", "lin", "--denoising-cost-x", "1,0"
    run = "$^{$" if ON_WINDOWS else "<i>$^{$"  # Windows forbids < in a name.
    ladder("train", "--data", "t.npz", *model, "--num-epochs", 2, "--run-dir", run)
    advice = Answers(["Give `min_recall=<b>=0.8`, or more `labels`."], [], [])
    with monkeypatch.context() as patch:
        patch.setattr("ladder.report._gathering.answers_for", lambda *_, with_rows: advice)
        ladder("report", run, "-o", "page.html", "--export", "paper")
    assert "Give --min-recall &lt;b&gt;=0.8, or more --labels." in Path("page.html").read_text(
        "utf-8"
    )
    assert len(list(Path("paper").glob("*.pdf"))) == Path("page.html").read_text("utf-8").count(
        "<img"
    )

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


def test_seeds_make_a_band_and_the_legend_stands_clear_of_the_curves():
    logs = [[{"iteration": n, "cost": seed + n} for n in range(1, 3 + seed)] for seed in (1, 2, 3)]
    lines = [line for n in range(14) for line in curves_of(f"{n}" * 50, logs, "cost")]
    figure = _plots.curves("Cost", lines).figure
    (axes,), (legend,) = figure.axes, figure.legends
    assert axes.lines[0].get_ydata().tolist() == [3, 4, 5]
    corners = {tuple(corner) for corner in axes.collections[0].get_paths()[0].vertices}
    assert corners == {(n, n + 2 + side) for n in (1, 2, 3) for side in (-1, 1)}
    assert legend.get_texts()[0].get_text().endswith("3 seeds")
    figure.draw_without_rendering()
    box = legend.get_window_extent()
    assert not box.overlaps(axes.get_tightbbox()) and figure.bbox.count_contains(box.corners()) == 4


def test_runs_that_share_a_seed_are_not_averaged():
    runs = [{"seed": 1}, {"seed": 2}, {"seed": 1}]
    assert [places for _, places in seed_groups(runs)] == [[0, 1], [2]]


def test_latex_takes_no_text_for_a_command():
    table = latex_table(["a_b"], [["[1]\\input{x}\n$^~<--"]], "A remark").splitlines()
    escaped = r"{[}1]\textbackslash{}input\{x\} \$\textasciicircum{}\textasciitilde{}$<$-{}-{} \\"
    assert table[3:6] == [r"a\_b \\", r"\hline", escaped]
