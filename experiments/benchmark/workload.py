"""A model and a batch in the plain form that the peers take."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ladder.config import Config, expand, read_preset
from ladder.datasets import named_shape
from ladder.learners import ladder_for
from ladder.model import initial_parameters

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"


@dataclass(frozen=True)
class Workload:
    """ReLU layers, noise of 0.3, and a `gauss` decoder on the layers that have a cost."""

    layers: tuple[str, ...]
    costs: tuple[float, ...]
    params: dict[str, np.ndarray]
    batch: dict[str, np.ndarray]

    @property
    def decoded(self) -> list[int]:
        return [index for index, cost in enumerate(self.costs) if cost][::-1]


def workload_of(preset: str) -> Workload:
    config = Config.of(expand(read_preset(preset))[0])
    shape, classes = named_shape(config.rows.dataset)
    network, rows = ladder_for(config.network, shape).architecture, config.schedule.batch_size
    x = np.random.default_rng(0).random((rows, *shape), np.float32)
    y = np.arange(min(rows, config.rows.labeled_samples), dtype=np.int32) % classes
    batch = {"x_labeled": x[: len(y)], "y": y, "x_unlabeled": x}
    params = initial_parameters(network, 0)
    for name in [name for name in params if name.endswith("_combinator")]:
        for number, row in enumerate(params.pop(name), 1):
            params[name.replace("combinator", f"a{number}")] = row
    levels = network.levels
    return Workload(tuple(x.spec for x in levels[1:]), tuple(x.cost for x in levels), params, batch)


def check_peer(recorded_cost: Callable[..., float]) -> None:
    """A peer counts only if it computes the cost that the original program recorded."""
    for name in ("case_fc_gauss", "case_conv_small_gamma_pool_11_5"):
        with np.load(REFERENCE / f"{name}.npz") as file:
            case = dict(file)
        words = json.loads(str(case["flags"]))
        flags = dict(zip(words[::2], words[1::2], strict=True))
        work = Workload(
            tuple(flags["--encoder-layers"].split("-")),
            tuple(map(float, flags["--denoising-cost-x"].split(","))),
            {k.removeprefix("param/"): v for k, v in case.items() if k.startswith("param/")},
            {k: case[k] for k in ("x_labeled", "y", "x_unlabeled")},
        )
        noise = {k: np.split(v, 2) for k, v in case.items() if k.startswith("noise/")}
        found = recorded_cost(work, lambda half, level, noise=noise: noise[f"noise/{level}"][half])
        np.testing.assert_allclose(found, case["cost/total"], rtol=1e-4, err_msg=name)
