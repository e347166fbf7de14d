"""Measures the labelling page, and draws its picture.

    python experiments/label_page.py errors SUITE --output FILE [--random FILE]
    python experiments/label_page.py speed [--rows N]
    python experiments/label_page.py kills
    python experiments/label_page.py picture [--output docs/label.png]
    python experiments/label_page.py views --output FOLDER

`errors` answers the page's questions from the true labels, five between two fits, up to the number
that a draw has. It compares with what `suite.py` wrote for random labels. `views` draws
every view, wide and narrow, light and dark, to be looked at. It and `picture` need Chromium.
"""

import argparse
import http.client
import json
import logging
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
import pandas as pd

import ladder
from ladder.devices import use_compilation_cache
from ladder.page import Session

ROOT = Path(__file__).parents[1]
KILLS, BETWEEN_FITS = 20, 5
WIDE, NARROW = {"width": 1180, "height": 720}, {"width": 375, "height": 667}


def wait_until(condition: Callable[[], object]) -> float:
    started = time.monotonic()
    while not condition():
        time.sleep(0.02)
    return time.monotonic() - started


def change(item: dict[str, Any], label: str) -> dict[str, Any]:
    """Return what the page sends to give an item its first label."""
    return {name: item[name] for name in ("row", "key", "picked")} | {"label": label, "was": ""}


def labelled_by_script(folder: Path, draw: int, scratch: Path) -> dict[str, Any]:
    table = pd.read_csv(folder / "train.csv.gz", dtype=str, keep_default_na=False)
    table = table.sample(frac=1, random_state=draw, ignore_index=True)
    count, truth = len(json.loads((folder / "draws.json").read_text())[draw]), table.pop("label")
    table.to_csv(data := scratch / "table.csv", index=False)
    with Session(run := scratch / "run", {"data": str(data)}) as session:
        for done in range(count):
            if done % BETWEEN_FITS == 0:
                session.advisor.update(estimate=False)
            (item,) = session.next_items("script", [], 1)
            (label,) = session.add_classes([truth[item["row"]].strip()])
            session.label([change(item, label)])
        session.advisor.update(estimate=True)
        point = session.state()["estimate"]
    files = {"data": data, "labels": run / "labels.csv", "test_data": folder / "test.csv.gz"}
    error = ladder.train(**files, run_dir=run, task="classification").test_error_percent
    return {"error": error, "interval": point and [point["low"], point["high"]]}


def errors(given: argparse.Namespace, scratch: Path) -> None:
    use_compilation_cache()
    logging.getLogger("ladder").setLevel(logging.ERROR)
    results = json.loads(given.output.read_text()) if given.output.exists() else {}
    for folder in sorted((given.suite / "classes").glob(given.only)):
        for draw in range(len(results.setdefault(name := f"classes/{folder.name}", [])), 3):
            (own := scratch / f"{folder.name}{draw}").mkdir()
            results[name].append(labelled_by_script(folder, draw, own))
            given.output.write_text(json.dumps(results) + "\n")
    at_random, ratios = json.loads(given.random.read_text()) if given.random else results, []
    for name, draws in results.items():
        ours, theirs = (fmean(draw["error"] for draw in own) for own in (draws, at_random[name]))
        ratios.append(ours / theirs)
        print(f"{name}: {ours:.2f} against {theirs:.2f}")
    every = [(draw["error"], draw["interval"]) for draws in results.values() for draw in draws]
    held = sum(bool(ends and ends[0] <= error <= ends[1]) for error, ends in every)
    print(f"Ratio {geometric_mean(ratios):.3f}; the interval held in {held} of {len(every)} runs.")


@contextmanager
def served(data: Path, scratch: Path, *flags: str) -> Iterator[tuple[subprocess.Popen[str], str]]:
    words = "label", "--data", data, "--run-dir", scratch / "run", "--port", "0", *flags
    command = [sys.executable, ROOT / "run.py", *words, "--json", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        try:
            yield child, json.loads(child.stdout.readline())["url"]
        finally:
            child.terminate()


def call(url: str, name: str, **body: object) -> Any:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}api/{name}", json.dumps(body).encode()) as response:
        return json.load(response)


def made_up(rows: int, scratch: Path) -> tuple[Path, list[str]]:
    x = np.random.RandomState(0).randn(rows, 20).round(3)
    pd.DataFrame(x).add_prefix("x").to_csv(data := scratch / "table.csv", index=False)
    return data, ["abc"[at] for at in x[:, :3].argmax(axis=1)]


def speed(given: argparse.Namespace, scratch: Path) -> None:
    (data, truth), started = made_up(given.rows, scratch), time.monotonic()
    with served(data, scratch, "--classes", "a,b,c") as (_, url):
        (item,) = call(url, "next", tab="script", held=[], count=1)
        print(f"The first item: {time.monotonic() - started:.1f} s")
        saves, keys, fits = [], [], []
        for done in range(1, 81):
            started = time.monotonic()
            call(url, "label", changes=[change(item, truth[item["row"]])])
            saves.append(1000 * (time.monotonic() - started))
            (item,) = call(url, "next", tab="script", held=[], count=1)
            keys.append(1000 * (time.monotonic() - started))
            if done > 60:
                fits.append(wait_until(lambda: not call(url, "state")["picking"]))
            time.sleep(random.uniform(0, 0.3 if done < 60 else 1.2))
    print(f"Saving: {np.median(saves):.0f} ms, at most {max(saves):.0f}")
    print(f"Saving and the next item: {np.median(keys):.0f} ms, at most {max(keys):.0f}")
    print(f"Until the picks know a label: {np.median(fits):.1f} s, at most {max(fits):.1f}")


def kills(_: argparse.Namespace, scratch: Path) -> None:
    (data, truth), confirmed = made_up(2000, scratch), {}
    for _kill in range(KILLS):
        with served(data, scratch, "--classes", "a,b,c") as (child, url):
            call(url, "state")
            threading.Timer(random.uniform(0.02, 0.8), child.kill).start()
            with suppress(OSError, http.client.HTTPException, ValueError):
                while True:
                    (item,) = call(url, "next", tab="script", held=[], count=1)
                    call(url, "label", changes=[change(item, truth[row := item["row"]])])
                    confirmed[row + 1] = truth[row]
        saved = pd.read_csv(scratch / "run/labels.csv").set_index("row")["label"].to_dict()
        if lost := confirmed.items() - saved.items():
            sys.exit(f"Lost: {lost}")
    print(f"{KILLS} kills lost none of {len(confirmed)} labels.")


@contextmanager
def page_of_wines(scratch: Path) -> Iterator[Any]:
    """Yield a browser's tab in which 61 wines have been labelled."""
    from playwright.sync_api import expect, sync_playwright
    from sklearn.datasets import load_wine

    wines, kinds = load_wine(return_X_y=True, as_frame=True)
    wines.to_csv(data := scratch / "wines.csv", index=False)
    with (
        served(data, scratch, "--classes", "Barolo,Grignolino,Barbera") as (_, url),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        (page := browser.new_page(viewport=WIDE)).goto(url)
        item = page.locator("#item[data-row]:not([data-row=''])")
        for done in range(1, 62):
            page.keyboard.press(str(1 + kinds[int(item.get_attribute("data-row"))]))
            expect(page.locator("#labelled")).to_have_text(str(done))
            if done % 10 == 1:
                expect(page.locator("#activity")).to_have_text("Up to date.", timeout=60_000)
        yield page


def picture(given: argparse.Namespace, scratch: Path) -> None:
    with page_of_wines(scratch) as page:
        page.screenshot(path=given.output or ROOT / "docs/label.png")


def views(given: argparse.Namespace, scratch: Path) -> None:
    keys_of_views = {
        "label": [],
        "choices": ["/", *"Bar"],
        "grid": ["g"],
        "mine": ["m"],
        "classes": ["r"],
        "merge": ["r", "Tab", "Tab", "Tab", "Enter"],
        "doubts": ["d"],
        "finish": ["f"],
    }
    with page_of_wines(scratch) as page:
        page.keyboard.type("f\n")
        page.get_by_role("link", name="report.html").wait_for(timeout=600_000)
        for name, keys in keys_of_views.items():
            for width, size in {"wide": WIDE, "narrow": NARROW}.items():
                page.set_viewport_size(size)
                for key in ["Escape", "Escape", *keys]:
                    page.keyboard.press(key)
                page.wait_for_timeout(800)
                for scheme in ("light", "dark"):
                    page.emulate_media(color_scheme=scheme)
                    page.screenshot(path=given.output / f"{name}-{width}-{scheme}.png")


def main() -> None:
    parts = {each.__name__: each for each in (errors, speed, kills, picture, views)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("suite", nargs="?", type=Path)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--random", type=Path)
    parser.add_argument("--only", default="*", help="a pattern for the tables' names")
    parser.add_argument("--rows", type=int, default=10_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[given.part](given, Path(scratch))


if __name__ == "__main__":
    main()
