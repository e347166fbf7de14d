"""Checkpoints of format 1, which held the whole log and no trial steps."""

from ladder.base import SavedState


def upgraded_checkpoint(contents: SavedState) -> SavedState:
    """Convert a checkpoint's contents, or a loop's `state_dict`, to the current format."""
    if "trial" in contents:
        return contents
    algorithm = contents["algorithm"]
    if "counters" in algorithm:
        # The first release did not store the precision. Assuming float16 keeps the saved loss
        # scale.
        algorithm = {"precision": "float16", "evaluation_params": None, **algorithm}
        if any(name.startswith(("f_1_", "f_2_")) for name in algorithm["params"]):
            # A run's ladder had the step in its state only where a method read it.
            algorithm["state"] = {"step": algorithm["counters"]["step"]} | algorithm["state"]
    return {
        "resumable": True,
        **contents,
        "algorithm": algorithm,
        "log": {"status": {}, **contents["log"]},
        "log_parts": [],
        "trial": None,
        "extensions": {name: _with_counts(state) for name, state in contents["extensions"].items()},
    }


def _with_counts(state: SavedState) -> SavedState:
    """The first release's `TrainingDataMonitoring` kept one count for all its sums."""
    match state:
        case {"sums": dict(sums), "steps": int(steps)}:
            return {"counts": dict.fromkeys(sums, steps), **state}
    return state
