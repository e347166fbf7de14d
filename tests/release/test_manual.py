"""The manual's commands and programs run as written, on stand-in data and for a few steps."""

import json
import re
import shlex
import shutil
import tarfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ladder import __version__
from ladder.cli._main import build_parser
from ladder.config import SETTINGS, presets, read_config
from ladder.datasets import _prepare
from tests.support import ROOT
from tests.tiny_networks import sentences

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
ROWS = 200


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def users_files(ladder, monkeypatch):
    monkeypatch.delenv("LADDER_DATA_PATH", raising=False)
    downloads = Path("Downloads")
    for folder in (downloads, Path("data")):
        folder.mkdir()
    for sample in ROOT.glob("data/sample_*.csv"):
        shutil.copy(sample, "data")
    for name in ("train.csv", "test.csv"):
        shutil.copy("data/sample_train.csv", name)
    topics = np.arange(40) % 2
    pd.DataFrame({"text": sentences(topics), "label": topics}).to_csv("messages.csv", index=False)

    rng, labels = np.random.RandomState(0), np.arange(ROWS, dtype="u1") % 10
    images = rng.randint(256, size=(ROWS, 28, 28), dtype="u1")
    for name, array in zip(_prepare.CHECKSUMS["mnist"], (images, labels) * 2, strict=True):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (downloads / name).write_bytes(header + array.tobytes())
    Path("batch").write_bytes(bytes(3073))
    with tarfile.open(downloads / "cifar-10-binary.tar.gz", "w:gz") as archive:
        for name in _prepare._CIFAR_BATCHES:
            archive.add("batch", f"cifar-10-batches-bin/{name}")
    for number, name in enumerate(("cat", "dog") * 2):
        Path("photos", name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[number]).save(f"photos/{name}/{number}.png")


def shortened(words):
    """The command with nothing to download, and little to train."""
    words = [word.removeprefix("~/") for word in words]
    end = words.index("--") if "--" in words else len(words)
    extra = []
    if words[:2] == ["data", "prepare"] and "--from" not in words:
        extra = ["--from", "Downloads"]
    elif words[0] in ("train", "resume"):
        extra = ["--max-iterations", 2]
        if {"photos", "messages.csv"} & set(words):
            extra += ["--effort", "quick"]
        if "--preset" in words:  # A large network takes long to compile.
            extra += ["--encoder-layers", 10, "--decoder-spec", 0, "--denoising-cost-x", 0]
        if any(word.startswith("mnist") for word in words):
            extra += ["--unlabeled-samples", ROWS]
    return [*words[:end], *extra, *words[end:]]


@pages_with("sh")
def test_the_commands_run(page, ladder, users_files):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        match shlex.split(line, comments=True):
            case ["ladder", *words] if words[0] == "label" or {"--coordinator", "--method"} & {
                *words
            }:
                # tests/devices, tests/page and tests/cli/test_methods.py run such commands.
                build_parser().parse_args(words)
            case ["ladder", *words] | ["python", "run.py", *words]:
                ladder(*shortened(words))
            case ["python", script, *_]:
                assert (ROOT / script).exists()
            case ["make", target]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")
            case ["pip", "install", wanted]:
                assert wanted.strip(".[]") in extras["optional-dependencies"]
            case words:
                assert words == ["source", ".venv/bin/activate"]


@pages_with("python")
def test_the_programs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ladder.automl._ladder_choices._MAX_EPOCHS", 1)
    for program in blocks(page, "python"):
        exec(program, {})
    assert list(tmp_path.iterdir()), "Each of these programs saves something."


@pages_with("toml")
def test_the_configuration_files_are_valid(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "settings.toml").write_text(text)
        assert read_config(tmp_path / "settings.toml")


def test_the_notebook_runs_and_its_interval_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((ROOT / "examples/tutorial.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    low, high = names["model"].estimate_["estimated_error_interval"]
    assert low <= names["error"] <= high < 30 and Path("filled.csv").exists()


def test_the_version_is_the_same_everywhere():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md", "data/README.md"])
def test_links_outside_the_site_lead_somewhere(name):
    page = ROOT / name
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_setting_is_explained_and_every_preset_named_exists():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [s.flag for s in SETTINGS.values() if not re.search(rf"{s.flag}(?![\w-])", manual)] == []
    assert set(re.findall(r"--preset ([a-z]\w+)", manual)) <= set(presets())
