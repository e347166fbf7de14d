"""Opens a result folder of the original Theano program, without unpickling anything."""

import ast
import re
import zipfile
from pathlib import Path

import numpy as np

from ladder.artifacts import Model, inference_for
from ladder.base import BadInput, Settings, SettingValue
from ladder.config import SETTINGS, Config, parse_settings
from ladder.datasets import load_source, named_shape
from ladder.ensemble import Blend, Member
from ladder.learners import LadderPredictor, encoder_for
from ladder.runs._data import choose_rows, prepare_rows

PARAMETERS_FILE = "trained_params.npz"


def read_original_settings(folder: Path) -> dict[str, SettingValue]:
    """The table under `== PARAMETERS ==` in `log.txt`."""
    path = folder / "log.txt"
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    table = re.search(r"^== PARAMETERS ==\s*\n((?: \w+ *:.*\n?)+)", text, re.MULTILINE)
    if not table:
        raise BadInput(f"{path} is missing, or lacks the original's table of parameters.")
    values = {}
    for name, written in re.findall(r"^ (\w+) *: *(.*?)\s*$", table[1], re.MULTILINE):
        if name in SETTINGS and written != "None":
            try:
                values[name] = ast.literal_eval(written) if written[:1] in "([" else written
            except (ValueError, SyntaxError):
                raise BadInput(f"{path}: cannot read {name} from {written!r}.") from None
    return parse_settings(values)


def load_original(folder: Path, changes: Settings) -> Model:
    """The folder stores no statistics, so they are taken from the training data, as it did."""
    config = Config.of({**read_original_settings(folder), **changes})
    encoder = encoder_for(config.network, named_shape(config.rows.dataset)[0])
    params = _read_parameters(folder / PARAMETERS_FILE, encoder.init(0)[0])
    source = load_source(config.rows.dataset, config.files, config.reading, 1)
    split = choose_rows(config.rows, config.schedule.seed, source)
    data, preprocessing = prepare_rows(config.preprocessing, source, split)
    order, size = np.random.RandomState(1).permutation(split.labeled), config.schedule.batch_size
    batches = np.split(order, range(size, len(order) - 1, size))  # It kept a short last batch.
    inference = inference_for(config.launch, config.cadence)
    predictor = LadderPredictor.measured(encoder, params, data.x, batches, inference)
    return Model(config, source.examples.codec, preprocessing, Blend([Member(predictor)]))


def _read_parameters(path: Path, expected: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            params = {name: stored[name].astype(np.float32) for name in expected if name in stored}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise BadInput(f"{path} is damaged: {error}") from error
    for name, start in expected.items():
        if name not in params or params[name].shape != start.shape:
            found = params[name].shape if name in params else "missing"
            raise BadInput(f"In {path}, {name} is {found}, but log.txt implies {start.shape}.")
    return params
