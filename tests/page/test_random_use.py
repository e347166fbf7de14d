"""Whatever is pressed or clicked, only a row that was seen changes, and undo restores it."""

import random
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.browsing import IS_THOROUGH, PHONE, press, settle, start
from tests.page.support import label, saved

SEEDS, ACTIONS = (range(6), 400) if IS_THOROUGH else ([0], 70)
KEYS = [*"1112223sugmrd/ax7", "Enter", "Enter", "Escape", "Escape", "Escape", "Shift+U"]
KEYS += ["Tab", "Space", "ArrowDown", "Backspace", "Control+z"]
#: What is on the screen: whether a field has the keys, the rows, and where a click could go.
LOOK = """() => {
    const middle = (element) => {
        const box = element.getBoundingClientRect();
        return [box.x + box.width / 2, box.y + box.height / 2];
    };
    const isInView = (element) => element.contains(document.elementFromPoint(...middle(element)));
    const all = (selector) => [...document.querySelectorAll(selector)];
    const rows = all("#item[data-row]:not([data-row='']), #entries li button").filter(isInView);
    const controls = all("button:enabled:not(#start), input, .tile").filter(isInView);
    return {
        field: document.activeElement.matches("input:not([type=checkbox], [type=radio]), select"),
        dialog: document.querySelector("dialog").open,
        rows: rows.map((each) => Number(each.closest("[data-row]").dataset.row)),
        tiles: all(".tile input").map((box) => Number(box.value)),
        tiles_in_view: all(".tile input").filter(isInView).map((box) => Number(box.value)),
        spots: controls.map(middle),
    };
}"""


def act(page, rng, screen):
    """Do something at random, and return the key if it was one."""
    kind = rng.choices(["key", "click", "double click", "reload"], [60, 25, 12, 3])[0]
    if kind == "key":
        # Finish would train, which is slow and changes no label.
        page.evaluate("document.getElementById('start').onclick = null")
        press(page, key := rng.choice(KEYS))
        return key
    if kind == "reload":
        page.reload()
    else:
        page.mouse.move(*rng.choice(screen["spots"]))
        for count in range(1, 2 + (kind == "double click")):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            settle(page)
    settle(page)
    return None


def content():
    return Path("run/labels.csv").read_bytes()


@pytest.mark.parametrize("seed", SEEDS)
def test_labels_change_only_on_rows_that_were_seen_and_undo_restores_them(page, serve, table, seed):
    task = ("classification", "tags", "regression")[seed % 3]
    session, url = serve(classes=["down", "up", "flat"], task=task)
    session.advisor.update(estimate=False)
    for row in range(3):
        label(session, row, "1.5" if task == "regression" else "up")
    if seed >= 3:
        page.set_viewport_size(PHONE)
    commands = []
    page.on("request", lambda request: commands.append(request.url.rpartition("/")[2]))
    start(page, url)
    rng, contents, seen_tiles = random.Random(seed), [content()], set()
    changes, has_renamed = 0, False

    for _ in range(ACTIONS):
        screen, before = page.evaluate(LOOK), saved()
        seen_tiles = seen_tiles & {*screen["tiles"]} | {*screen["tiles_in_view"]}
        commands.clear()
        key = act(page, rng, screen)
        after = saved()
        changed = {row for row in before.keys() | after.keys() if before.get(row) != after.get(row)}
        if screen["field"] and key and len(key) == 1:
            assert not changed, f"{key} was typed in a field"
        if "undo" in commands or "redo" in commands:
            # What is redone after a renaming has the new name, and so is a new content.
            assert content() in contents or has_renamed
        elif not screen["dialog"]:
            assert changed <= {*screen["rows"], *seen_tiles}
            assert commands.count("label") <= 1
        contents.append(content())
        has_renamed |= "rename" in commands
        changes += bool(changed)
        expect(page.locator("#item:visible, #found:visible", has_text="Loading…")).to_have_count(0)

    page.reload()
    settle(page)
    while page.locator("#undo").is_enabled():
        press(page, "Control+z")
    assert changes >= 5 and content() == contents[0]
