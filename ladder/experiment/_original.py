"""Opens a result folder of the original Theano program, without unpickling anything."""

import ast
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ladder._errors import BadInput
from ladder.experiment._config import SETTINGS, Config, parse_settings
from ladder.experiment._data import choose_rows, load_source, prepare
from ladder.experiment._model import Model
from ladder.experiment._network import encoder_for
from ladder.experiment._plan import named_shape
from ladder.experiment._predictor import Member, Predictor
from ladder.model._parameters import initial_parameters

PARAMETERS_FILE = "trained_params.npz"


def read_original_settings(folder: Path) -> dict[str, Any]:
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


def load_original(folder: Path, **overrides: Any) -> Model:
    """The folder stores no statistics, so they are taken from the training data, as it did."""
    config = Config(**read_original_settings(folder) | overrides)
    network = encoder_for(config, named_shape(config.dataset)[0])
    params = _read_parameters(folder / PARAMETERS_FILE, initial_parameters(network, 0))
    source = load_source(config)
    data = prepare(config, source, choose_rows(config, source))
    order, size = np.random.RandomState(1).permutation(data.split.labeled), config.batch_size
    batches = np.split(order, range(size, len(order) - 1, size))  # It kept a short last batch.
    predictor = Predictor(network, config.valid_batch_size, config.device)
    member = Member(params, predictor.statistics(params, data.x, batches))
    return Model(config, source.examples.codec, data.preprocessing, [member])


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
