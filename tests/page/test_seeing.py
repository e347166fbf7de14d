"""Nobody labels what they cannot see."""

from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.page.browsing import PHONE, button, click, press, shown, start, type_in
from tests.page.support import saved
from tests.tiny_networks import save_photos

ROWS_IN_VIEW = """() => {
    const pane = document.getElementById("item").getBoundingClientRect();
    const isInView = (tile) => tile.getBoundingClientRect().bottom - 12 <= pane.bottom;
    const tiles = [...document.querySelectorAll(".tile")].filter(isInView);
    return tiles.map((tile) => Number(tile.querySelector("input").value));
}"""


def wide_table(columns):
    values = np.random.RandomState(0).randn(40, columns).round(2)
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(id=[f"p{number}" for number in range(40)])


def test_the_grid_shows_every_cell_and_labels_only_what_has_been_in_view(page, serve, ladder):
    wide_table(12).assign(note="word " * 30 + "end").to_csv("table.csv", index=False)
    session, url = serve(classes=["down", "up"], id_column="id")
    session.advisor.update(estimate=False)
    first = start(page, url)
    press(page, "g")
    tile = page.locator(".tile").first
    expect(tile.locator(".cell")).to_have_count(14)
    expect(tile.locator("dd").first).to_have_text(f"p{first}")
    assert tile.evaluate("tile => tile.scrollHeight <= tile.clientHeight")
    in_view = page.evaluate(ROWS_IN_VIEW)
    expect(page.locator("#about")).to_contain_text(f"{len(in_view)} of 12 ticked")
    press(page, "1")
    assert 0 < len(in_view) < 12 and saved() == dict.fromkeys(in_view, "down")

    press(page, "g")
    for tile in (page.locator(".tile").nth(place) for place in range(12)):
        tile.scroll_into_view_if_needed()
        expect(tile.locator("input")).to_be_checked()
    press(page, "2")
    assert len(saved()) == len(in_view) + 12


def test_every_column_and_thirty_classes_are_shown(page, serve, ladder):
    wide_table(320).to_csv("table.csv", index=False)
    start(page, serve(classes=[f"species {number}" for number in range(30)])[1])
    expect(page.locator("#item dt")).to_have_count(321)
    expect(page.locator("#more")).to_contain_text("more columns")
    for name in ("species 0", "species 29"):
        expect(button(page, name)).to_be_in_viewport(ratio=1)
    page.set_viewport_size(PHONE)
    expect(page.locator("#skip")).to_be_in_viewport(ratio=1)


def test_on_a_phone_warnings_and_choices_are_in_view_and_no_button_moves(page, serve, ladder):
    wide_table(30).to_csv("table.csv", index=False)
    session, url = serve(classes=["not spam", "ham"])
    session.advisor.picks = dict.fromkeys(range(9), "ham")
    page.set_viewport_size(PHONE)
    start(page, url)
    controls = page.locator("#buttons button, #search, #confirm, #skip, #grid, #undo")

    def places():
        return [control.bounding_box() for control in controls.all()]

    before = places()
    expect(page.locator("#more")).to_be_in_viewport()
    click(page, "ham")
    expect(page.locator("#confirm")).to_contain_text("Accept ham")
    assert places() == before
    page.locator("#search").click()
    type_in(page, "spam\n")
    expect(page.locator("#trouble")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("option", name="Add the class").first).to_be_in_viewport(ratio=1)
    assert places() == before
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_missing_or_unreadable_photo_is_named_and_set_aside(page, serve, ladder):
    save_photos(Path("photos"), 1)
    files = sorted(Path("photos").glob("*/*"))
    pd.DataFrame({"photo": [file.as_posix() for file in files]}).to_csv("table.csv", index=False)
    files[0].unlink()
    files[1].write_text("no photo")
    start(page, serve(classes=["red", "blue"])[1])
    for _ in range(3):
        shown(page)
        expect(page.locator("#item img")).not_to_have_js_property("naturalWidth", 0)
        press(page, "1")
    expect(page.locator("#item")).to_have_text("No row is left to label.")
    assert saved().keys() == {2, 3, 4}
    expect(page.locator("#set-aside")).to_contain_text(f"{files[0].name} is missing")
    expect(page.locator("#set-aside")).to_contain_text(f"{files[1].name} cannot be read")


def test_a_photo_that_has_not_come_cannot_be_labelled(page, serve, ladder):
    save_photos(Path("photos"), 1)
    page.route("**/photo/**", lambda route: route.abort())
    start(page, serve(data="photos/unlabeled", classes=["red", "blue"])[1])
    expect(page.locator("#item img")).to_have_js_property("complete", True)
    press(page, "1")
    expect(page.locator("#trouble")).to_contain_text(".png cannot be shown")
    assert not saved()


def test_a_photo_s_address_follows_its_row_when_the_table_is_sorted(serve, ladder):
    save_photos(Path("photos"), 1)
    frame = pd.DataFrame({"photo": [file.as_posix() for file in Path("photos").glob("*/*")]})
    frame.to_csv("table.csv", index=False)
    session, url = serve()
    address, opener = session.cards.cells(0)[0]["photo"], build_opener(ProxyHandler({}))
    with opener.open(url + address) as response:
        before = response.read()
    frame[::-1].to_csv("table.csv", index=False)
    with opener.open(serve()[1] + address) as response:
        assert response.read() == before
