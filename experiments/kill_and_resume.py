"""Kills a run with SIGKILL at random moments, and compares its end with an undisturbed run's.

python experiments/kill_and_resume.py [--kills 50] [--seed 0] [FLAGS OF TRAIN]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

FLAGS = ("--preset", "digits", "--unlabeled-samples", "1200", "--num-epochs", "100")


def start(flags: Sequence[str], folder: Path) -> subprocess.Popen[str]:
    run = Path(__file__).parents[1] / "run.py"
    words = [sys.executable, run, "train", *flags, "--checkpoint-every", "5", "--run-dir", folder]
    return subprocess.Popen(
        [*map(str, words), "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def outcome_of(child: subprocess.Popen[str], folder: Path) -> tuple[str, list[dict[str, Any]]]:
    result = json.loads(child.communicate()[0])
    rows = map(json.loads, (folder / "log.jsonl").read_text().splitlines())
    metrics = [{k: v for k, v in row.items() if not k.startswith("time_")} for row in rows]
    return result["parameters_sha256"], metrics


def wait_until(condition: Callable[[], object], child: subprocess.Popen[str]) -> None:
    while not condition() and child.poll() is None:
        time.sleep(0.0002)


def kill_once(flags: Sequence[str], folder: Path, moment: str, rng: random.Random) -> bool:
    """Start the run and kill it. Returns whether it was still running."""

    def saved() -> set[Path]:
        return set(folder.glob("checkpoints/iteration-*.h5"))

    before, child = saved(), start(flags, folder)
    if moment == "starting":
        time.sleep(rng.uniform(0, 3))
    else:
        wait_until(lambda: saved() - before, child)
        time.sleep(rng.uniform(0, 0.06))
    if moment == "saving":
        wait_until(lambda: list(folder.glob("checkpoints/.*partial")), child)
    child.kill()
    child.communicate()
    return child.returncode == (1 if sys.platform == "win32" else -9)


def survives_kills(flags: Sequence[str], root: Path, kills: int, seed: int) -> dict[str, Any]:
    rng, folder = random.Random(seed), root / "killed"
    expected_hash, expected_log = outcome_of(start(flags, root / "straight"), root / "straight")
    landed = inside_saves = 0
    for number in range(kills):
        moment = ("training", "saving", "starting", "training", "saving")[number % 5]
        landed += kill_once(flags, folder, moment, rng)
        inside_saves += moment != "starting" and any(folder.glob("checkpoints/.*partial"))
    found_hash, found_log = outcome_of(start(flags, folder), folder)
    return {
        "kills": landed,
        "inside_a_save": inside_saves,
        "same_parameters": found_hash == expected_hash,
        "same_log": found_log == expected_log,
        "log_rows": len(found_log),
        "leftovers": [path.name for path in folder.rglob(".*")],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as root:
        outcome = survives_kills([*FLAGS, *flags], Path(root), args.kills, args.seed)
    print(json.dumps(outcome))
    exact = outcome["same_parameters"] and outcome["same_log"]
    return 0 if exact and outcome["kills"] == args.kills and not outcome["leftovers"] else 1


if __name__ == "__main__":
    sys.exit(main())
