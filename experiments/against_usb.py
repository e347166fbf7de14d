"""Checks each method's loss, gradient and thresholds against USB's, which it records.

    python experiments/against_usb.py

It needs `pip install semilearn "transformers<5"`. USB's own `train_step` runs on the same linear
network, and is handed the same augmented rows and the same probe.
"""

import importlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

import jax
import numpy as np
import torch

sys.path.insert(1, str(Path(__file__).parents[1]))
from ladder.model import normal
from tests.methods import usb_cases as cases

TOLERANCE = 1e-5
USB_NAMES = {"pi": "pimodel", "mean-teacher": "meanteacher"}
#: USB's names for the entries of our state, in its hooks.
THRESHOLDS = {
    "time_p": "confidence",
    "prob_max_mu_t": "confidence",
    "prob_max_var_t": "confidence_variance",
    "p_model": "mean_answer",
    "label_hist": "label_shares",
    "selected_label": "confident_labels",
}


class Linear(torch.nn.Module):
    num_features = cases.CLASSES

    def __init__(self, **_: Any) -> None:
        super().__init__()
        self.weights = torch.nn.Parameter(torch.tensor(next(cases.steps())[0]))

    def forward(self, x: torch.Tensor, only_feat: bool = False, only_fc: bool = False) -> Any:
        """CoMatch asks for the features, and then for the logits of the same rows."""
        if only_fc:
            return self.logits
        self.logits = x.flatten(1) @ self.weights
        return self.logits.tanh() if only_feat else {"logits": self.logits, "feat": x}


def algorithm_named(name: str) -> Any:
    for unused in ("torchaudio", "wandb", "aim"):
        sys.modules.setdefault(unused, MagicMock(__spec__=MagicMock()))
    semilearn = importlib.import_module("semilearn")
    term, word = cases.terms(None)[name], USB_NAMES.get(name, name)
    settings = {
        "algorithm": word,
        "num_classes": cases.CLASSES,
        "ulb_loss_ratio": {"pi": 10, "mean-teacher": 50}.get(name, 1),
        "ent_loss_ratio": getattr(term, "fairness_weight", getattr(term, "entropy_weight", 0)),
        "p_cutoff": getattr(term, "threshold", 0),
        "vat_eps": cases.RADIUS,
        "ema_m": cases.MOMENTUM,
        "ema_p": cases.MOMENTUM,
        "num_train_iter": cases.WARM_UP / 0.4,
        "use_quantile": False,  # As in its settings for CIFAR-10.
        "ulb_dest_len": cases.ROWS,
    }
    if name == "comatch":
        settings |= {
            "T": term.temperature,
            "contrast_p_cutoff": term.graph_threshold,
            "smoothing_alpha": 1 - term.smoothing,
            "proj_size": term.embedding_size,
            "da_len": term.alignment_steps,
            "queue_batch": cases.REMEMBERED_BATCHES,
            # It takes the rows of a step to be (uratio + 1) * batch_size.
            "batch_size": cases.LABELED + cases.UNLABELED,
            "uratio": 0,
            "use_epass": False,
        }
    arguments = Namespace(**vars(semilearn.get_config(settings)) | {"distributed": False})
    kind = semilearn.algorithms.name2alg[word]
    with (
        patch.multiple(kind, set_dataset=lambda _: None, set_data_loader=lambda _: None),
        patch.object(torch.Tensor, "cuda", lambda x, _: x),
    ):
        algorithm = kind(arguments, Linear)
    algorithm.epoch = 1  # In its first epoch, CoMatch does not consult its memory.
    algorithm.hooks_dict["EMAHook"].before_run(algorithm)
    if name == "vat":
        algorithm.vat_loss = partial(algorithm.vat_loss, xi=0.05 * cases.RADIUS)
    return algorithm


def head_of(algorithm: Any) -> list[torch.Tensor]:
    """CoMatch's projection head, set to our starting values and in the order of our arrays."""
    params, _ = cases.model_of("comatch").init(next(cases.steps())[0])
    hidden, _, output = algorithm.model.mlp_proj
    head = [hidden.bias, hidden.weight, output.bias, output.weight]
    for theirs, ours in zip(head, jax.tree.leaves(params["terms"]), strict=True):
        theirs.data = torch.tensor(ours.T)
    return head


def both(name: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    algorithm, drawn = algorithm_named(name), []

    def noted(function: Any, *arguments: Any) -> Any:
        drawn.append(torch.tensor(np.asarray(result := function(*arguments))))
        return result

    ours = cases.ours(name, partial(noted, cases.blur), wrap=lambda step: step)
    head = head_of(algorithm) if name == "comatch" else []
    network = algorithm.model.backbone if head else algorithm.model
    for algorithm.it, (weights, batch) in enumerate(cases.steps()):
        drawn.clear()
        with patch("ladder.methods._vat.normal", partial(noted, normal)):
            own = next(ours)
        # Ours draws the labelled view, the unlabelled one, and then what the method asks for.
        views = {
            "supervised": [],
            "vat": drawn[2:3],
            "flexmatch": [torch.tensor(batch["row_unlabeled"]), drawn[1], drawn[-1]],
            "comatch": drawn[1::2],
        }.get(name, [drawn[1], drawn[-1]])
        views = views[::-1] if name in USB_NAMES else views
        network.weights.data = torch.tensor(weights)
        algorithm.ema.update()
        with patch.multiple(torch.Tensor, cuda=lambda x, _: x, normal_=lambda _: drawn[-1]):
            loss = algorithm.train_step(drawn[0], torch.tensor(batch["y"]), *views)[0]["loss"]
        gradient, *of_head = torch.autograd.grad(loss, [network.weights, *head])
        theirs = {"loss": loss, "gradient": gradient}
        if head:  # Its state is queues in another order, which the later steps' losses check.
            theirs["head_gradient"] = torch.cat([each.t().flatten() for each in of_head])
        for hook in () if head else algorithm.hooks_dict.values():
            theirs |= {THRESHOLDS[k]: v for k, v in vars(hook).items() if k in THRESHOLDS}
        yield own, {key: np.round(value.tolist(), 8).tolist() for key, value in theirs.items()}


def main() -> None:
    recorded, worst = {"semilearn": version("semilearn")}, 0.0
    for name in cases.terms(None):
        pairs = list(both(name))
        assert all(own.keys() == theirs.keys() for own, theirs in pairs)
        gaps = {
            key: max(abs(np.asarray(own[key]) - theirs[key]).max() for own, theirs in pairs)
            for key in pairs[0][0]
        }
        print(name, *(f"{key} {gap:.1e}" for key, gap in gaps.items()), sep="  ")
        recorded[name], worst = [theirs for _, theirs in pairs], max(worst, *gaps.values())
    cases.RECORDED.write_text(json.dumps(recorded) + "\n")
    sys.exit(f"The largest difference is {worst:.1e}." if worst > TOLERANCE else 0)


if __name__ == "__main__":
    main()
