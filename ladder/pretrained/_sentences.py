"""What a network's files ask for around its encoder, as Sentence Transformers reads them."""

import hashlib
import re
from typing import NamedTuple

from ladder.base import BadInput, StateDict
from ladder.pretrained._files import NetworkFiles
from ladder.pretrained._hub import WEIGHTS

#: The pooling modes by their older flags, in the order in which several are concatenated.
_POOLING = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_MODES = ("cls", "max", "mean", "mean_sqrt_len_tokens")
_ACTIVATIONS = ("Identity", "Tanh")
_E5 = r"e5-(small|base|large)(-v2)?"
#: The SHA-256 of the weights of intfloat/e5-small-v2, e5-base-v2 and e5-large-v2.
_E5_WEIGHTS = (
    "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
    "d0d559c47d5f71b1d280b13b62a2657f3e3bc70c0786f9ab91a36545e6a8f693",
    "d741c1a688a6169af0ecb5a047c44645cd992c31e1bf431269f98bba9ae2911a",
)


class Head(NamedTuple):
    """How a text's tokens become one vector: the pooling `modes` side by side, and then `layers`.

    Each layer has its folder, its activation and its width.
    """

    modes: tuple[str, ...]
    layers: tuple[tuple[str, str, int], ...] = ()


def head_of(files: NetworkFiles) -> Head:
    def refuse(what: str) -> BadInput:
        return BadInput(f"{files.name} has {what}, which cannot be reproduced. Choose another.")

    modules = files.modules() or [("Transformer", ""), ("Pooling", "1_Pooling")]
    kinds = " ".join(kind for kind, _ in modules)
    if not re.fullmatch("Transformer Pooling( Dense)*( Normalize)?", kinds) or modules[0][1]:
        raise refuse(f"the modules {kinds}")
    pooling = files.settings(f"{modules[1][1]}/config.json")
    flagged = [mode for flag, mode in _POOLING.items() if pooling.get(f"pooling_mode_{flag}")]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    for mode in (modes := (modes,) if isinstance(modes, str) else tuple(modes)):
        if mode not in _MODES:
            raise refuse(f"the pooling {mode!r}")
    if not pooling.get("include_prompt", True) and usual_prompt(files):
        raise refuse("a prompt that is left out of the pooling")
    layers = []
    for folder in (folder for kind, folder in modules if kind == "Dense"):
        dense = files.settings(f"{folder}/config.json")
        activation = dense.get("activation_function", "Tanh").rpartition(".")[2]
        if activation not in _ACTIVATIONS or dense.get("use_residual"):
            raise refuse(f"a dense layer with {activation} or a residual")
        layers.append((folder, activation, dense["out_features"]))
    return Head(modes, tuple(layers))


def usual_prompt(files: NetworkFiles) -> str:
    """Return the prefix for each text. E5 needs one that only its model card mentions."""
    settings = files.settings("config_sentence_transformers.json")
    if name := settings.get("default_prompt_name"):
        return settings["prompts"][name]
    return "query: " if _is_e5(files) else ""


def _is_e5(files: NetworkFiles) -> bool:
    """Tell E5 by its name, its card's title or its weights, since a folder may have any name."""
    in_a_snapshot = r"[/\\]snapshots[/\\]\w+"
    names = files.name, str(files.settings("config.json").get("_name_or_path"))
    return (
        any(re.search(rf"(^|[/\\_-]){_E5}({in_a_snapshot})?/?$", name, re.I) for name in names)
        or bool(re.search(rf"^#+ (multilingual-)?{_E5}\s*$", files.card, re.I | re.M))
        or hashlib.sha256(files.contents.get(WEIGHTS, b"")).hexdigest() in _E5_WEIGHTS
    )


def longest_text(files: NetworkFiles, positions: int) -> int:
    """Return the most tokens that the network takes, counting the opening and closing ones."""
    stated = files.settings("sentence_bert_config.json").get("max_seq_length")
    stated = stated or files.settings("tokenizer_config.json").get("model_max_length")
    return int(min(stated or positions, positions))


def tokenizer_of(files: NetworkFiles, prompt: str) -> StateDict:
    """The contents of a `tokenizer.json` that adds the prompt, and lowers the case if it should."""
    whole = files.settings("tokenizer.json")
    original, settings = whole.get("normalizer"), files.settings("tokenizer_config.json")
    if original and original["type"] == "BertNormalizer" and "do_lower_case" in settings:
        original |= {"lowercase": settings["do_lower_case"]}
    steps = [
        prompt and {"type": "Prepend", "prepend": prompt},
        files.settings("sentence_bert_config.json").get("do_lower_case") and {"type": "Lowercase"},
        original,
    ]
    normalizer = {"type": "Sequence", "normalizers": list(filter(None, steps))}
    return whole | {"normalizer": normalizer, "padding": None, "truncation": None}
