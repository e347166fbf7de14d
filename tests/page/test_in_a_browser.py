import errno
import re
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import ladder as library
from ladder.pretrained import PhotoNetwork
from tests.tiny_networks import save_photos, sentences

expect.set_options(timeout=20_000)


def shown(page, after=None):
    """The row on the page, once it is another than `after`."""
    expect(item := page.locator("#item")).to_have_attribute(
        "data-row", re.compile(rf"^(?!{after}$)\d")
    )
    return int(item.get_attribute("data-row"))


def answer(page, keys_of, count=1):
    for _ in range(count):
        for key in keys_of(row := shown(page)):
            page.keyboard.press(key)
        shown(page, after=row)
    expect(page.locator("#saved")).not_to_have_text("Saving…")
    return row


def saved():
    frame = pd.read_csv("run/labels.csv", dtype=str, keep_default_na=False)
    return dict(zip(frame.row.astype(int) - 1, frame.label, strict=True))


def test_a_table_goes_from_no_class_to_a_model_by_the_keyboard(page, serve, table, ladder):
    before = Path("table.csv").read_bytes()
    page.goto(serve(effort="quick")[1])
    expect(page.locator("#item")).to_contain_text("<img src=x")
    for name in ("<b>down", "up"):
        row = answer(page, lambda _, name=name: ["/", *name, "Enter"])
        page.keyboard.press("u")
        expect(page.locator("#item")).to_have_attribute("data-row", str(row))
    page.keyboard.press("r")
    page.keyboard.press("Tab")
    page.keyboard.type("down\n")
    expect(page.get_by_role("button", name="down", exact=True)).to_be_visible()
    skipped = answer(page, lambda _: "s")
    answer(page, lambda row: "12"[int(table[row] == "up")], 40)
    assert skipped not in saved()
    assert all(table[row] == label for row, label in saved().items())
    expect(page.locator("#estimate")).to_contain_text("95% interval")
    expect(page.locator("#share")).to_contain_text("%")

    x = pd.read_csv("table.csv").a
    while abs(x[shown(page)]) < 1:
        answer(page, lambda row: "12"[int(table[row] == "up")])
    wrong = answer(page, lambda row: "21"[int(table[row] == "up")])
    expect(page.locator("#labelled")).to_have_text(str(len(saved())))
    expect(page.locator("#activity")).to_have_text("Up to date.")
    page.keyboard.press("d")
    expect(page.locator("#about")).to_contain_text("· Labelled")
    if shown(page) != wrong:  # The picks vary with timing, and one at the border may come first.
        answer(page, lambda _: "s")
    expect(page.locator("#about")).to_contain_text(f"Row {wrong + 1} · Labelled")
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_have_text(f"Saved row {wrong + 1}: {table[wrong]}")

    page.keyboard.press("f")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="report.html")).to_be_visible(timeout=300_000)
    with page.expect_download() as download:
        page.get_by_role("link", name="filled.csv").click()
    assert (pd.read_csv(download.value.path()).label == table).mean() > 0.9
    assert Path("table.csv").read_bytes() == before and library.explain("run")[0]["column"] == "a"


def test_photos_are_labelled_while_they_are_read_and_then_as_a_grid(
    page, serve, networks, ladder, monkeypatch
):
    save_photos(Path("all"), 12)
    Path("mine").mkdir()
    for file in Path("all").glob("*/*"):
        file.rename(f"mine/<{file.name}")
    go, compute = threading.Event(), PhotoNetwork.compute
    monkeypatch.setattr(PhotoNetwork, "compute", lambda *given: go.wait() and compute(*given))
    page.goto(serve(data="mine", classes=["red", "blue"])[1])
    answer(page, lambda row: "12"[row % 2], 3)
    expect(page.locator("#activity")).to_contain_text("Still reading")
    expect(page.locator("#item img")).not_to_have_js_property("naturalWidth", 0)
    go.set()
    expect(page.locator("#grid")).to_be_enabled()
    row = shown(page)
    page.keyboard.press("g")
    expect(page.locator("#item img")).to_have_count(12)
    for key in ("Tab", "Space", "12"[row % 2]):
        page.keyboard.press(key)
    expect(page.locator("#saved")).to_contain_text("Saved 11 rows")
    assert len(saved()) == 14 and all(saved()[r] == ("red", "blue")[r % 2] for r in saved())


@pytest.mark.parametrize("kind", ["any number of tags", "a number"])
def test_texts_get_tags_or_numbers(page, serve, networks, ladder, kind):
    topics = np.arange(120) % 2
    pd.DataFrame({"text": sentences(topics)}).to_csv("texts.csv", index=False)
    page.goto(serve(data="texts.csv", classes=["fruit", "cars", "mine"])[1])
    page.get_by_label(kind).check()
    expect(page.locator("#search")).to_have_attribute("placeholder", re.compile("tag|number"))
    expect(page.locator(".prose")).to_have_text(sentences(topics)[shown(page)])

    def keys_of(row):
        if kind == "a number":
            return [*f"{topics[row]},5", "Enter"]
        pressed = page.locator("[aria-pressed=true] kbd").all_inner_texts()
        return [*set(pressed) ^ {"12"[topics[row]], *"3" * topics[row]}, "Enter"]

    answer(page, keys_of, 28)
    names = ("0.5", "1.5") if kind == "a number" else ("fruit", "cars;mine")
    assert all(label == names[topics[row]] for row, label in saved().items())
    expect(page.locator("#metric")).to_contain_text("RMSE" if kind == "a number" else "F1")


def test_a_full_disk_a_reload_a_second_tab_and_a_restart_lose_nothing(
    page, serve, table, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(url := serve(classes=["down", "up"])[1])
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
    serve(int(url.split(":")[2].partition("/")[0]))
    expect(other.locator("#saved")).to_contain_text("Saved")
    assert saved() == {first: "down", second: "up", third: "down"}
