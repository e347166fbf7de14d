"""How far an exported graph is from its model, on made-up rows."""

from typing import cast

import numpy as np

from ladder.automl._model import Model
from ladder.automl._onnx_features import kind_of, used_columns
from ladder.features import Embedding, TableFeaturizer
from ladder.pretrained import PhotoNetwork, TextNetwork
from ladder.tasks import Regression

_ROWS, _ROWS_WITH_A_NETWORK = 300, 6


def largest_gap(model: Model, content: bytes) -> float:
    """In probabilities, or relative to the spread of the numbers."""
    import onnxruntime

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    preprocessor, rng = model.preprocessor, np.random.RandomState(0)
    inputs, features = _cells(model, _ROWS_WITH_A_NETWORK if preprocessor.contents else _ROWS, rng)
    about = session.get_modelmeta().custom_metadata_map
    for column in preprocessor.embeddings:
        tokenizer = about.get(f"tokenizer:{column.column}", "")
        inputs[column.column], vectors = _contents(column, tokenizer, rng)
        features = np.c_[features, np.nan_to_num(column.scaled(vectors))]
    ours, theirs = model.answers(features), session.run(None, inputs)
    if isinstance(preprocessor.task, Regression):
        scale = np.nanstd(ours) + abs(ours - ours[:, 0].mean()) + 1e-12
        return float((abs(np.hstack(theirs) - ours) / scale)[~np.isnan(ours)].max())
    return float(abs(theirs[1] - ours).max())


def _cells(
    model: Model, count: int, rng: np.random.RandomState
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Like those of training, with some blanks and some categories that it lacked."""
    preprocessor = model.preprocessor
    featurizer = cast(TableFeaturizer, preprocessor.featurizer)
    rows, inputs = np.full((count, preprocessor.layout.shape[0]), np.nan), {}
    for name, (first, *_) in used_columns(preprocessor).items():
        if isinstance(categories := kind_of(preprocessor, name), tuple):
            codes = rng.randint(len(categories) + 1, size=count)
            inputs[name] = np.array([*categories, ""], object)[codes, None]
            values = np.where(codes < len(categories), codes, np.nan)
        else:
            usual = featurizer.offset[first] + featurizer.centre[first]
            values = usual + featurizer.spread[first] * rng.standard_t(4, count) / 2
            values[rng.rand(count) < 0.1] = featurizer.equals[first]  # A blank, or a tick.
            inputs[name] = (values := values.astype(float if categories else np.float32))[:, None]
        rows[:, featurizer.source[first]] = values
    return inputs, featurizer.apply(rows)


def _contents(
    column: Embedding, tokenizer: str, rng: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """An input, and our own vectors for it. One text is long, one has markup, and one is empty."""
    from tokenizers import Tokenizer

    if isinstance(network := column.network, PhotoNetwork):
        shape = _ROWS_WITH_A_NETWORK, network.side, network.side, 3
        vectors = network.of_pixels(pixels := rng.randint(256, size=shape).astype(np.uint8))
        return pixels, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    words = sorted(filter(str.isalpha, cast(TextNetwork, network).tokenizer.get_vocab()))
    lengths = 1, 3, 9, cast(TextNetwork, network).longest + 5
    texts = [" ".join(words[at] for at in rng.randint(len(words), size=n)) for n in lengths]
    texts += [f"<p>{texts[1]}&amp;{texts[0]}</p>", ""]
    ids = [each.ids for each in Tokenizer.from_str(tokenizer).encode_batch(texts)]
    return np.array(ids, np.int64), column.vectors(texts)
