"""The main paths through the page, with the real learners and the real training."""

import errno
import io
import re
import threading
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import ladder as library
from ladder.pretrained import PhotoNetwork
from tests.page.browsing import (
    IS_THOROUGH,
    PHONE,
    answer,
    click,
    go_to,
    press,
    shown,
    start,
    type_in,
)
from tests.page.support import label, saved
from tests.tiny_networks import save_photos, sentences


@pytest.mark.parametrize("is_phone", [False, True][: 1 + IS_THOROUGH])
def test_a_table_goes_from_no_class_to_a_filled_table(page, serve, table, ladder, is_phone):
    before = Path("table.csv").read_bytes()
    if is_phone:
        page.set_viewport_size(PHONE)
    start(page, url := serve(learns=True, effort="quick")[1])
    expect(page.locator("#item")).to_contain_text("<img src=x")
    type_in(page, "<b>down\nup\n")
    go_to(page, "classes")
    click(page, "Rename <b>down")
    type_in(page, "down\n")
    go_to(page, "label")
    skipped = answer(page, lambda _: "s")
    for _ in range(40):
        name = table[shown(page)]
        click(page, name) if is_phone else press(page, "12"[int(name == "up")])
    assert len(saved()) == 40 and skipped not in saved()
    assert all(table[row] == text for row, text in saved().items())

    go_to(page, "finish")
    expect(page.locator("#activity")).to_have_text("Up to date.", timeout=60_000)
    expect(page.locator("#estimate")).to_contain_text("95% interval")
    for goal, verdict in [("0,1", "Not yet"), ("90%", "Reached")]:
        page.locator("#goal").fill(goal)
        press(page, "Enter")
        expect(page.locator("#verdict")).to_contain_text(verdict)
    expect(page.locator("#reached")).to_be_visible()
    # Only the trained model can say how many rows a limit allows, so no number is promised.
    assert not re.search(r"\d.*filled", page.locator("body").inner_text())

    page.locator("#limit").select_option("0.1")
    click(page, "Train and fill")
    expect(page.get_by_role("link", name="report.html")).to_be_visible(timeout=300_000)
    link = page.get_by_role("link", name="filled.csv")
    filled = pd.read_csv(io.StringIO(link.evaluate("async (a) => (await fetch(a.href)).text()")))
    guesses = filled.label[filled.label_source == "predicted"]
    assert (guesses == table[guesses.index]).mean() > 0.9
    assert Path("table.csv").read_bytes() == before and library.explain("run")[0]["column"] == "a"

    session, _ = serve(urlsplit(url).port, effort="quick")
    page.reload()
    go_to(page, "finish")
    figures = [str(len(guesses)), str(filled.label.isna().sum()), re.compile(r"\d%")]
    expect(page.locator("#outcome strong")).to_have_text(figures)
    expect(page.locator("#outcome")).to_be_in_viewport()
    expect(page.locator("#goal")).to_have_value("90")
    expect(page.locator("#outdated")).to_be_hidden()
    if IS_THOROUGH:  # Another limit fills the table again, and trains nothing.
        model_saved = Path("run/model.h5").stat().st_mtime
        click(page, "Train and fill")
        expect(page.get_by_role("link", name="report.html")).to_be_visible(timeout=300_000)
        expect(page.locator("#outcome strong").first).to_have_text("360")
        assert Path("run/model.h5").stat().st_mtime == model_saved
    label(session, skipped, table[skipped])
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.get_by_role("link", name="model.h5")).to_be_visible()


def test_stopping_the_server_stops_its_training_and_old_failures_go_away(page, serve, table):
    session, url = serve(classes=["down", "up"])
    start(page, url)
    press(page, "f", "Enter")
    expect(page.locator("#trouble")).to_contain_text("at least two classes")
    press(page, "Escape")
    expect(page.locator("#trouble")).to_be_hidden()
    press(page, "1", "2", "f", "Enter")
    expect(page.locator("#steps")).to_contain_text("under way")
    serve.stop()
    assert session.finishing._child.returncode and not Path("run/model.h5").exists()

    session, _ = serve(urlsplit(url).port)
    expect(page.locator("#steps")).to_contain_text("Training the model: stopped")
    Path("table.csv").unlink()
    click(page, "Train and fill")
    expect(page.locator("#failed")).to_contain_text(re.compile("the model failed.*table.csv"))
    label(session, next(row for row in range(3) if row not in saved()), "up")
    expect(page.locator("#failed")).to_be_hidden()


def test_photos_are_labelled_while_they_are_read_and_then_as_a_grid(
    page, serve, networks, ladder, monkeypatch
):
    save_photos(Path("all"), 12)
    Path("mine").mkdir()
    for file in Path("all").glob("*/*"):
        file.rename(f"mine/<{file.name}")
    go, compute = threading.Event(), PhotoNetwork.compute
    monkeypatch.setattr(PhotoNetwork, "compute", lambda *given: go.wait() and compute(*given))
    start(page, serve(data="mine", classes=["red", "blue"], learns=True)[1])
    for _ in range(3):
        expect(page.locator("#item img")).not_to_have_js_property("naturalWidth", 0)
        answer(page, lambda row: "12"[row % 2])
    expect(page.locator("#activity")).to_contain_text("Still reading")
    go.set()
    expect(page.locator("#grid")).to_be_enabled()
    row = shown(page)
    page.keyboard.press("g")
    expect(page.locator("#about")).to_contain_text("12 of 12 ticked")
    for key in ("Tab", "Space", "12"[row % 2]):
        page.keyboard.press(key)
    expect(page.locator("#saved")).to_contain_text("Saved 11 rows")
    assert len(saved()) == 14 and all(saved()[r] == ("red", "blue")[r % 2] for r in saved())


@pytest.mark.parametrize("kind", ["any number of tags", "a number"])
def test_texts_get_tags_or_numbers(page, serve, networks, ladder, kind):
    topics = np.arange(120) % 2
    pd.DataFrame({"text": sentences(topics)}).to_csv("texts.csv", index=False)
    start(page, serve(data="texts.csv", classes=["fruit", "cars", "mine"], learns=True)[1])
    page.get_by_label(kind).check()
    expect(page.locator("#search")).to_have_attribute("placeholder", re.compile("tag|number"))
    expect(page.locator(".prose")).to_have_text(sentences(topics)[shown(page)])

    def keys_of(row):
        if kind == "a number":
            return [*f"{topics[row]},5", "Enter"]
        return ["12"[topics[row]], *"3" * topics[row], "Enter"]

    answer(page, keys_of, 28)
    names = ("0.5", "1.5") if kind == "a number" else ("fruit", "cars;mine")
    assert all(text == names[topics[row]] for row, text in saved().items())
    expect(page.locator("#estimate")).to_contain_text("95% interval")
    expect(page.locator("#metric")).to_contain_text("RMSE" if kind == "a number" else "F1")


def test_a_full_disk_a_reload_a_second_tab_and_a_restart_lose_nothing(
    page, serve, table, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    page.on("dialog", lambda dialog: dialog.accept())
    start(page, url := serve(classes=["down", "up"])[1])
    first = answer(page, lambda _: "1")
    (other := page.context.new_page()).goto(url)
    assert shown(other) != (second := shown(page))
    with monkeypatch.context() as patch:
        patch.setattr("ladder.storage._files._flush", full)
        page.keyboard.press("2")
        expect(page.locator("#trouble")).to_contain_text(re.compile("No space.*not saved"))
        page.reload()
        expect(page.locator("#trouble")).to_contain_text("No space")
        assert saved() == {first: "down"}
    expect(page.locator("#labelled")).to_have_text("2")

    serve.stop()
    expect(other.locator("#trouble")).to_contain_text("The server has gone")
    third = shown(other)
    other.keyboard.press("1")
    serve(urlsplit(url).port)
    expect(other.locator("#saved")).to_contain_text("Saved")
    assert saved() == {first: "down", second: "up", third: "down"}


def test_a_tab_left_open_while_the_table_changes_labels_the_row_it_shows(page, serve, table):
    frame = pd.read_csv("table.csv")
    row = start(page, url := serve(classes=["down", "up"])[1])
    serve.stop()
    frame[::-1].to_csv("table.csv", index=False)
    serve(urlsplit(url).port)
    press(page, "2")
    assert saved() == {399 - row: "up"}
    assert pd.read_csv("run/labels.csv").a.tolist() == [frame.a[row]]
