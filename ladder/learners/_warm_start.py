"""Starts a new run from the weights of another."""

from pathlib import Path

from ladder.base import BadInput, NamedArrays, logger
from ladder.extensions import load_parameters
from ladder.model import TERMS, Ladder
from ladder.training import Extension, MainLoop, named_leaves


class StartFrom(Extension):
    """Loads another run's weights before the first step. A resumed run keeps its own weights."""

    def __init__(self, path: Path, ladder: Ladder, learned_bins: int) -> None:
        self._path, self._ladder, self._learned_bins = path, ladder, learned_bins

    def before_training(self, loop: MainLoop) -> None:
        if not loop.iterations_done:
            weights, initial = dict(starting_weights(self._path)), loop.algorithm.params
            # A distilled network of numbers has a second output, for its interval.
            for name in weights.keys() & initial.keys():
                if (weights[name].shape[-1:], getattr(initial[name], "shape", ())[-1:]) == (
                    (2,),
                    (1,),
                ):
                    weights[name] = weights[name][..., :1]
            # A distilled network may have inputs for its bins, which follow the features.
            inputs = self._ladder.architecture.levels[0].shape[0]
            if self._learned_bins and len(weights.get("f_1_W", ())) == inputs + self._learned_bins:
                weights["f_1_W"] = weights["f_1_W"][:inputs]
            # Another method may have more of a decoder or less, and parameters of its own.
            optional = ("g_", TERMS)
            fresh = named_leaves({k: v for k, v in initial.items() if k.startswith(optional)})
            weights = {k: v for k, v in weights.items() if k in fresh or not k.startswith(optional)}
            loop.algorithm.load_weights(fresh | weights)
            params, state = loop.algorithm.params, loop.algorithm.state
            # Averages and teachers start from those weights too.
            for term in self._ladder.cost_terms:
                fresh = term.initial_state_for(params, self._ladder.architecture.num_outputs)
                state["objective"] |= {
                    k: fresh[k] for k in fresh.keys() & state["objective"].keys()
                }
            loop.algorithm.state = state | ({"average": params} if "average" in state else {})
            logger.info(f"Starting from the weights in {self._path}.")


def starting_weights(path: Path) -> NamedArrays:
    """Return the weights in a checkpoint. For a run with folds, return the first network's."""
    try:
        stored = load_parameters(path)
    except BadInput as error:
        raise BadInput(f"`init_from` {str(path)!r}: {error}") from None
    for variant in ("ladder/", "supervised/"):
        if weights := {
            k.removeprefix(variant): v[0] for k, v in stored.items() if k.startswith(variant)
        }:
            return weights
    return stored
